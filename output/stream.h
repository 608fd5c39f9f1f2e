/*
 * The bytes of one output. A writer appends to `pending`, and calls stream_drain() now and then if
 * it has much to say. What is left is written, and the file put in place, after the writer's end.
 */
#pragma once

#include "base/buffer.h"
#include "base/notes.h"
#include "output/destination.h"

struct stream {
	struct buffer pending;
	struct notes *notes; /* For what the user should know about this output; may be NULL. */

	const struct destination *destination;
	struct draft file;  /* Unused for a pipe or a device. */
	uint64_t offset;    /* Where `pending` will go. */
	struct buffer tail; /* What the file holds from `offset` on, until the next checkpoint. */
	bool published;
};

/* Writes `pending` once there is enough of it. */
bool stream_drain(struct stream *stream, struct error *err);

/* The rest is for output.c, and for a writer that keeps its file valid while it grows. */

/* Call stream_deinit() whatever the result. */
bool stream_init(struct stream *stream, const struct destination *destination, struct notes *notes,
		 struct error *err);
void stream_deinit(struct stream *stream);

/* Writes the rest, and puts the file in place. */
bool stream_finish(struct stream *stream, struct error *err);

static inline bool stream_is_file(const struct stream *stream)
{
	return stream->destination->directory >= 0;
}

/* Fails if this is a pipe whose reader has gone. */
bool stream_check_reader(const struct stream *stream, struct error *err);

/*
 * For a file: writes `pending` over the previous tail and a new tail after it, which together must
 * be no shorter than that tail; and puts the file in place. On failure the file is as it was.
 * From then on only checkpoints write.
 */
bool stream_checkpoint(struct stream *stream, const struct buffer *tail, struct error *err);

/*
 * Starts another file for the same path, with a copy of the first `kept_bytes` of `original`. Its
 * first checkpoint replaces the original. Call stream_deinit() whatever the result.
 */
bool stream_init_successor(struct stream *stream, const struct stream *original,
			   uint64_t kept_bytes, struct error *err);
