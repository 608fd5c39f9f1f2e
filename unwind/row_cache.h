/*
 * Each row, decoded once. The key is the module's serial and the address in it, so nothing ever
 * goes stale and all processes share the rows. `{ 0 }` is an empty cache. The walker's thread only.
 */
#pragma once

#include "base/arena.h"
#include "base/map.h"
#include "base/notes.h"
#include "unwind/layout.h"
#include "unwind/row.h"

struct row_cache {
	struct map rows;
	struct arena arena;
	struct notes *notes;
};

/* A key for one address of one module. Two of them are equal with a chance of about 2^-64. */
static inline uint64_t code_key(const struct region *region, uint64_t address)
{
	return region->module->serial * 0x9e3779b97f4a7c15 + (address - region->bias);
}

const struct row *row_cache_decode(struct row_cache *cache, const struct region *region,
				   uint64_t pc, bool is_return);

/*
 * The row for a frame that goes on at `pc`, in a region with a module. `is_return` says that the
 * frame is in the call before that. Valid until row_cache_trim().
 */
static inline const struct row *row_cache_get(struct row_cache *cache, const struct region *region,
					      uint64_t pc, bool is_return)
{
	return map_get_pointer(&cache->rows, code_key(region, 2 * pc - region->bias - is_return))
		       ?: row_cache_decode(cache, region, pc, is_return);
}

/* Empties the cache if it has passed its limit of 8 MiB. */
void row_cache_trim(struct row_cache *cache);
void row_cache_deinit(struct row_cache *cache);
