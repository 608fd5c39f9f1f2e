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
 */
struct sink *output_open(const char *path, const char *format_name, struct notes *notes,
			 struct error *err);

/* These take a sink from output_open(). */

/* Bytes in the file so far. Any thread. */
uint64_t output_size_bytes(const struct sink *output);

/* Whether the path now holds a valid profile from this sink, even if it has since failed. */
bool output_is_published(const struct sink *output);

/* Appends how to look at the file, such as "go tool pprof -http=: FILE"; may append nothing. */
void output_add_viewing_hint(const struct sink *output, struct buffer *hint);
