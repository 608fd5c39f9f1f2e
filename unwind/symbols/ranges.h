/* Address ranges that may nest or overlap. `{ 0 }` is empty. Add them all, sort, then look up. */
#pragma once

#include "base/vec.h"

struct range {
	uint64_t start, end;
	uint64_t value;
	uint64_t reach; /* The highest end of this range and of those before it. */
};

typedef VEC(struct range) range_list;

/* Ignores an empty range. */
void ranges_add(range_list *ranges, uint64_t start, uint64_t end, uint64_t value);
void ranges_sort(range_list *ranges);

/* The last range that starts at or before the address, whether or not it holds it; or NULL. */
const struct range *ranges_preceding(const range_list *ranges, uint64_t address);

/*
 * The ranges that hold an address, the one that starts last first. `previous` is NULL at first and
 * then the last result. Returns NULL when there are no more.
 */
const struct range *ranges_next_holding(const range_list *ranges, uint64_t address,
					const struct range *previous);

static inline size_t ranges_size_bytes(const range_list *ranges)
{
	return ranges->capacity * sizeof(struct range);
}
