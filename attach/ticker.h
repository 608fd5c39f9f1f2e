/* When to look: once a period on average, but in step with nothing that the target does. */
#pragma once

#include "base/random.h"

struct ticker {
	int64_t period_ns;
	int64_t slot_ns;   /* Where the tick would be without jitter. */
	int64_t offset_ns; /* A random walk within one period either way. */
	struct random random;
};

/* The first tick is due at `start_ns`. */
struct ticker ticker_start(int64_t start_ns, int64_t period_ns, uint64_t seed);

static inline int64_t ticker_due_ns(const struct ticker *ticker)
{
	return ticker->slot_ns + ticker->offset_ns;
}

/* Moves to the first tick that is not before `earliest_ns`, and returns how many it left out. */
int64_t ticker_advance(struct ticker *ticker, int64_t earliest_ns);
