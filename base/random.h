/* Seeded pseudo-random numbers, for jitter, sampling and tests. Any value of `state` is a seed. */
#pragma once

#include "base/hash.h"

struct random {
	uint64_t state;
};

static inline uint64_t random_next(struct random *random)
{
	return hash_u64(random->state += 0x9e3779b97f4a7c15);
}

/* `limit` must not be 0. */
static inline uint64_t random_below(struct random *random, uint64_t limit)
{
	return random_next(random) % limit;
}
