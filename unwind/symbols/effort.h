/*
 * A budget of CPU time for reading one file's debug data, which can be made to cost any amount.
 * Each task adds a little to it, so only a file that is slow throughout uses it up.
 */
#pragma once

#include <stdbool.h>
#include <sys/param.h>

#include "base/clock.h"

#define EFFORT_MAX_NS (10 * NS_PER_S)
#define EFFORT_PER_TASK_NS (20 * NS_PER_MS)

/* `{ 0 }` is a full budget. */
struct effort {
	int64_t spent_ns, checked_ns;
	unsigned steps;
	bool exhausted; /* It stays set. */
};

static inline void effort_begin(struct effort *effort)
{
	effort->spent_ns = MAX(effort->spent_ns - EFFORT_PER_TASK_NS, 0);
	effort->checked_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
}

static inline void effort_charge(struct effort *effort)
{
	int64_t now_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);

	effort->spent_ns += now_ns - effort->checked_ns;
	effort->checked_ns = now_ns;
	effort->exhausted |= effort->spent_ns > EFFORT_MAX_NS;
}

/* Whether a loop may go on. */
static inline bool effort_step(struct effort *effort)
{
	if (++effort->steps % 256 == 0)
		effort_charge(effort);
	return !effort->exhausted;
}
