/* The formats that sampler writes. Each is a writer and a row of the table in format.c. */
#pragma once

#include "output/stream.h"
#include "profile/sink.h"

struct format {
	const char *name;
	const char *suffixes[2];
	/* The stream outlives the sink. */
	struct sink *(*create_writer)(struct stream *out);
	bool is_binary;
	/* How to look at a file: the words before and after its path. Either may be NULL. */
	const char *hint_before, *hint_after;
};

/* In any letter case. The error lists the names. */
const struct format *format_named(const char *name, struct error *err);

/* Of the format's suffix that ends the path, in any letter case; or 0. */
size_t format_suffix_length(const struct format *format, const char *path);

/* The format that the path's suffix names; or NULL. */
const struct format *format_of_path(const char *path);

struct sink *pprof_writer_create(struct stream *out);
struct sink *folded_writer_create(struct stream *out);
struct sink *speedscope_writer_create(struct stream *out);
struct sink *chrome_writer_create(struct stream *out);
