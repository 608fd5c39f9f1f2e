/* Makes samples from text, for the tests of whatever counts or draws them. */
#pragma once

#include "profile/sink.h"

struct feed {
	struct catalog catalog;
	frame_list frames;
	int64_t values[RECORDED_VALUES];
	struct label labels[2];
};

/* The header of a recording. */
extern const struct profile_header feed_header;

/*
 * One sample with this CPU time and twice the wall time, valid until the next call. The stack is
 * the root first, as in "main;work+inlined"; a `tid` of 0 gives no labels.
 */
struct sample feed_sample(struct feed *feed, const char *stack, int64_t cpu_ns, int64_t tid);

/* Gives such a sample to a sink, which must take it. */
void feed_sink(struct feed *feed, struct sink *sink, const char *stack, int64_t cpu_ns,
	       int64_t tid);

void feed_deinit(struct feed *feed);
