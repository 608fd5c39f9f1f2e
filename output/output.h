/* A file, pipe or device that a profile is written to, in one of the formats. */
#pragma once

#include "base/buffer.h"
#include "base/notes.h"
#include "profile/sink.h"

/* Accepts a name that `-f` takes, in any letter case. The error lists the names. */
bool output_check_format(const char *format_name, struct error *err);

/*
 * Checks at once that the path can be written; "-" is standard output. The format is the one that
 * the suffix names, else `format_name` (which may be NULL), else pprof. An earlier file stays until
 * the sink has a valid new one, and a sink destroyed before that leaves nothing behind.
 * Opening a FIFO waits for its reader. The caller ignores SIGPIPE if it wants that as an error.
 */
struct sink *output_open(const char *path, const char *format_name, struct notes *notes,
			 struct error *err);

/* The same with a format that need not be in the table. It must outlive the sink. */
struct format;
struct sink *output_open_with(const char *path, const struct format *format, struct notes *notes,
			      struct error *err);

/* These take a sink from output_open(). */

/* Fails if two of them lead to the same file or pipe, however their paths are spelt. */
bool output_check_distinct(struct sink *const *outputs, size_t count, struct error *err);

/* Bytes in the file so far. Any thread. */
uint64_t output_size_bytes(const struct sink *output);

/* Whether the path now holds a valid profile from this sink, even if it has since failed. */
bool output_is_published(const struct sink *output);

/* Appends how to look at the file, such as "go tool pprof -http=: FILE"; may append nothing. */
void output_add_viewing_hint(const struct sink *output, struct buffer *hint);
