/* The runtime's map from addresses to the ranges in which it keeps code. */
#pragma once

#include "base/vec.h"
#include "unwind/runtimes/dotnet/reader.h"

enum clr_range_flag {
	RANGE_COLLECTIBLE = 1, /* Its code can be freed, and other code put in its place. */
	RANGE_JITTED = 2,
	RANGE_STUBS = 4, /* With neither this nor the last, it is a ReadyToRun image. */
};

/* The start of a RangeSection. */
struct clr_range {
	uint64_t start, limit;
	uint32_t flags, unused;
	uint64_t manager, module, heap;
};

typedef VEC(struct clr_range) clr_range_list;

/* False if the runtime has no code there, or the reader has failed. */
bool clr_range_find(struct clr_reader *reader, uint64_t map, uint64_t address,
		    struct clr_range *range_out);

/* Appends the collectible ranges; a large one several times. */
void clr_ranges_list_collectible(struct memory *memory, uint64_t map, clr_range_list *ranges);
