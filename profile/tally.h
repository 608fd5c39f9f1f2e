/*
 * A profile in memory: a sink that merges samples with equal stacks and labels, so that its size
 * follows the distinct stacks and not the length of the recording. One thread at a time.
 *
 * Past its limit it merges what is rare. The rare end of a stack becomes FRAME_RARE below the
 * common part, and rare labels become the thread THREAD_RARE. Totals stay exact, and a comment in
 * the footer says that it happened.
 */
#pragma once

#include "profile/sink.h"

#define FRAME_RARE "[rare stacks]"
#define THREAD_RARE "[rare threads]"

#define TALLY_NO_LIMIT SIZE_MAX

enum {
	TALLY_LIMIT_BYTES = 64 * 1000 * 1000,	    /* For whatever may be fed for hours. */
	TALLY_FILE_LIMIT_BYTES = 256 * 1000 * 1000, /* For a command that reads files and ends. */
};

struct tally {
	struct sink sink; /* Never fails. Its destroy is tally_destroy(). */

	/* The rest is for reading. */
	struct profile_header header;
	struct profile_footer footer; /* From the latest flush or end. */
	int64_t totals[VALUES_MAX];
};

struct tally *tally_create(size_t limit_bytes);
void tally_destroy(struct tally *tally);

/* For `AUTO(tally_cleanup) struct tally *tally = ...`. */
void tally_cleanup(struct tally **tally);

size_t tally_size_bytes(const struct tally *tally);

/* `{ 0 }` is before the first sample. */
struct tally_cursor {
	size_t next;
	frame_list frames;
};

/*
 * Gives the merged samples in the order first seen, without times; false after the last. Each is
 * valid until the cursor moves. Its locations and labels last until the tally takes a sample.
 */
bool tally_next(const struct tally *tally, struct tally_cursor *cursor, struct sample *sample_out);

void tally_cursor_deinit(struct tally_cursor *cursor);

/* Feeds the whole profile to a sink, from begin to end. The tally may go on taking samples. */
bool tally_replay(const struct tally *tally, struct sink *sink, struct error *err);
