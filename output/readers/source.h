/* The bytes of an input, read once from start to end through a small window. */
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"
#include "base/error.h"

#define SOURCE_INFLATED_MAX_BYTES (UINT64_C(4) << 30)

struct source {
	uint64_t offset; /* Of the next byte. */
	bool is_cut;	 /* It ended in the middle of compressed data or of a character. */
	bool failed;	 /* It ended early, for the reason in `error`. */
	struct error error;

	/* Appends some bytes to the window. False at the end. */
	bool (*fill)(struct source *source);
	struct buffer window;
	size_t start;
	bool ended;
	int fd;
	struct source *inner;
	struct z_stream_s *zlib;
	bool is_big_endian;
};

/* It does not own the descriptor. */
struct source *source_from_fd(int fd);

/* These two own `inner`. The second turns UTF-16 into UTF-8. */
struct source *source_gunzipped(struct source *inner);
struct source *source_from_utf16(struct source *inner, bool is_big_endian);

void source_destroy(struct source *source);

/* The next bytes, valid until the next peek: at least `wanted` of them, unless the end is nearer.
 */
struct cursor source_peek(struct source *source, size_t wanted);

/* Steps over bytes that the last peek gave. */
static inline void source_skip(struct source *source, size_t size)
{
	source->start += size;
	source->offset += size;
}

/*
 * The next line without its end, which may be LF, CRLF or CR. `has_end_out` is false for a last
 * line that has none. Returns false at the end, and fails the source on a line over `limit` bytes.
 */
bool source_read_line(struct source *source, size_t limit, struct buffer *line_out,
		      bool *has_end_out);
