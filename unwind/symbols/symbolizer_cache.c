#include "unwind/symbols/symbolizer_cache.h"

#include "base/clock.h"

#define IDLE_NS (300 * NS_PER_S)

/* A small one is quick to open again, and programs that ran once would pile up. */
#define SMALL_BYTES ((size_t)1 << 20)
#define SMALL_IDLE_NS (10 * NS_PER_S)

/* Above SOFT_BYTES a symbolizer goes sooner. Indexes grow, so there is a hard limit as well. */
#define SOFT_BYTES ((size_t)256 << 20)
#define SOFT_IDLE_NS (30 * NS_PER_S)
#define HARD_BYTES (SYMBOLIZER_DEBUG_MAX_BYTES / 2 * 3)

enum {
	ENTRIES_MAX = 1024
};

uint64_t symbolizer_cache_key(const struct region *region)
{
	return hash_combine(region->module->serial, hash_text(region->path));
}

static struct cached_symbolizer take(struct symbolizer_cache *cache, size_t index)
{
	struct cached_symbolizer *entry = &cache->entries.items[index], taken = *entry;

	memmove(entry, entry + 1, (--cache->entries.count - index) * sizeof(*entry));
	return taken;
}

static void drop(struct symbolizer_cache *cache, size_t index)
{
	symbolizer_destroy(take(cache, index).symbolizer);
}

static size_t measure(struct symbolizer_cache *cache)
{
	size_t total = 0;

	if (cache->entries.count && vec_last(&cache->entries).symbolizer)
		vec_last(&cache->entries).size_bytes =
			symbolizer_size_bytes(vec_last(&cache->entries).symbolizer);
	vec_each(entry, &cache->entries)
		total += entry->size_bytes;
	return total;
}

static void drop_oldest(struct symbolizer_cache *cache, int64_t now_ns)
{
	while (cache->entries.count) {
		int64_t idle_ns = now_ns - cache->entries.items[0].used_ns;
		size_t total = measure(cache);

		if (cache->entries.count < ENTRIES_MAX && total < HARD_BYTES &&
		    idle_ns < (total < SOFT_BYTES ? IDLE_NS : SOFT_IDLE_NS))
			return;
		drop(cache, 0);
	}
}

void symbolizer_cache_drop_idle(struct symbolizer_cache *cache, int64_t now_ns)
{
	drop_oldest(cache, now_ns);
	for (size_t i = cache->entries.count; i--;) {
		const struct cached_symbolizer *entry = &cache->entries.items[i];

		if (now_ns - entry->used_ns >= SMALL_IDLE_NS && entry->size_bytes < SMALL_BYTES)
			drop(cache, i);
	}
}

static struct symbolizer *open_region(struct symbolizer_cache *cache, const struct region *region,
				      int root_fd)
{
	struct symbolizer_source source = { region->module->fd, region->path, root_fd,
					    measure(cache) };
	struct error err;
	struct symbolizer *symbolizer = symbolizer_open(cache->search, &source, &err);

	if (!module_is_intact(region->module)) {
		notes_add(cache->search->notes,
			  "%s was overwritten while in use, so its symbols were not read",
			  region->path);
		symbolizer_destroy(symbolizer);
		return NULL;
	}
	if (!symbolizer)
		notes_add(cache->search->notes, "%s", err.text);
	return symbolizer;
}

struct symbolizer *symbolizer_cache_get(struct symbolizer_cache *cache, const struct region *region,
					int root_fd)
{
	struct cached_symbolizer entry = { .key = symbolizer_cache_key(region) };

	drop_oldest(cache, clock_now_ns());

	size_t position = cache->entries.count;

	while (position && cache->entries.items[position - 1].key != entry.key)
		position--;
	if (position)
		entry = take(cache, position - 1);
	else
		entry.symbolizer = open_region(cache, region, root_fd);
	entry.used_ns = clock_now_ns();
	vec_push(&cache->entries, entry);
	return entry.symbolizer;
}

void symbolizer_cache_drop_awaiting_download(struct symbolizer_cache *cache)
{
	for (size_t i = cache->entries.count; i--;) {
		struct symbolizer *symbolizer = cache->entries.items[i].symbolizer;

		if (symbolizer && symbolizer_awaits_download(symbolizer))
			drop(cache, i);
	}
}

void symbolizer_cache_deinit(struct symbolizer_cache *cache)
{
	vec_each(entry, &cache->entries)
		symbolizer_destroy(entry->symbolizer);
	vec_deinit(&cache->entries);
}
