/*
 * What the timeline formats share: a sink that sorts samples into tracks, one for each thread or
 * parked task, and keeps them in a spool. At the end a format reads each track as spans.
 *
 * A sample of a thread that was not running gets a leaf such as "[sleeping: futex]". Samples
 * without times are laid end to end.
 */
#pragma once

#include "output/spool.h"
#include "output/stream.h"
#include "profile/copies.h"

struct track {
	struct label labels[5]; /* Those that say whose it is. */
	size_t label_count;
	int64_t pid, tid; /* Made up where the profile has no number. */
	int64_t totals[VALUES_MAX];
	size_t lane;
	uint64_t last_stack;
};

struct timeline {
	struct stream *out;
	const struct profile_header *header;
	const struct profile_footer *footer;
	size_t column;			      /* What a span's length measures. */
	bool is_timed;			      /* Whether spans are at their real times. */
	VEC(struct track) tracks;	      /* In order of ids; none is empty. */
	const struct location *const *frames; /* One function each. */
	size_t frame_count;
	struct spool spool;
};

/* `write` is called once, at the end. */
struct sink *timeline_create(struct stream *out,
			     bool (*write)(struct timeline *timeline, struct error *err));

/* A stretch of one track with one stack. It has no frames where nothing was sampled. */
struct span {
	int64_t start, end;	/* In the column's unit. Each starts where the one before ended. */
	const uint32_t *frames; /* Indices into timeline->frames; the root first. */
	size_t depth;
};

typedef VEC(uint32_t) frame_indices;

struct span_reader {
	const struct timeline *timeline;
	struct spool_reader records;
	frame_indices shown, ahead; /* The stacks of the last span and of the next sample. */
	int64_t now, ahead_start, ahead_length;
	bool has_ahead;
};

struct span_reader timeline_read(struct timeline *timeline, const struct track *track);

/* Neighbours differ, and none has length 0. The span is valid until the next call. */
bool span_reader_next(struct span_reader *reader, struct span *span_out);
void span_reader_deinit(struct span_reader *reader);

/* The text of one of the track's labels; NULL if it is absent, empty or a number. */
const char *track_text(const struct track *track, const char *key);

/* Appends the JSON member "sampler", which viewers ignore and sampler's readers use. */
void timeline_add_extras(const struct timeline *timeline, struct buffer *out);
