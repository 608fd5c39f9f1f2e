/*
 * The symbolizers of the modules in use, keyed on a module's serial and path. The least recently
 * used go when there are too many or they are too large, and any goes after minutes without a new
 * address, so that memory stays flat while processes come and go.
 */
#pragma once

#include "unwind/layout.h"
#include "unwind/symbols/symbolizer.h"

struct cached_symbolizer {
	uint64_t key;
	int64_t used_ns;
	size_t size_bytes;	       /* When last asked for. */
	struct symbolizer *symbolizer; /* NULL if the file cannot be read. */
};

/* Zero it, and set `search`. */
struct symbolizer_cache {
	const struct debug_search *search;
	VEC(struct cached_symbolizer) entries; /* The most recently used last. */
};

/* What tells the module of one region from any other. */
uint64_t symbolizer_cache_key(const struct region *region);

/* Valid until the next call on the cache. NULL, with a note, if the module cannot be read. */
struct symbolizer *symbolizer_cache_get(struct symbolizer_cache *cache, const struct region *region,
					int root_fd);

void symbolizer_cache_drop_idle(struct symbolizer_cache *cache, int64_t now_ns);
void symbolizer_cache_drop_awaiting_download(struct symbolizer_cache *cache);
void symbolizer_cache_deinit(struct symbolizer_cache *cache);
