/*
 * Dynamic methods and the code of collectible assemblies are freed, and their addresses used
 * again, as soon as no thread is in them. So they are identified while the thread is held. Other
 * code stays for good, and a stack that has only that adds no read to the pause.
 */
#pragma once

#include <pthread.h>

#include "unwind/runtimes/dotnet/method.h"
#include "unwind/runtimes/prefetch.h"

enum {
	COLLECTIBLE_LOGS = 16
};

/* What was at an address that a thread had on its stack. */
struct clr_sighting {
	uint64_t pc;
	struct clr_code code;
	struct clr_method method;
};

struct clr_collectible {
	pthread_mutex_t lock;
	clr_range_list ranges; /* In order of address, without overlaps; some may have gone. */

	/* These are the capture's. */
	struct prefetch prefetch;
	range_list logs[COLLECTIBLE_LOGS]; /* What it last read, by a hash of the thread's id. */
};

void clr_collectible_init(struct clr_collectible *collectible, const struct clr *clr,
			  struct memory *memory);
void clr_collectible_deinit(struct clr_collectible *collectible);

/* The walker's thread. Later captures look out for this range. */
void clr_collectible_watch(struct clr_collectible *collectible, const struct clr_range *range);

/* Appends sightings to snapshot->extra. */
void clr_collectible_capture(struct clr_collectible *collectible, const struct clr *clr,
			     struct snapshot *snapshot);
