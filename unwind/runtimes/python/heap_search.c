#include "unwind/runtimes/python/heap_search.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/proc.h"

#define LEAST_REST_NS (250 * NS_PER_MS)
#define MAX_AREA_BYTES (UINT64_C(64) << 30) /* Anything larger is a reservation. */
#define PAGE_PRESENT (UINT64_C(1) << 63)

enum {
	PIECE_BYTES = 256 << 10,
	LEAST_PAGE_BYTES = 4096,
	POOL_BYTES = 16 << 10, /* The allocator keeps objects of one size together. */
	POOLS_A_SLICE = 8,
	PLACES_A_SLICE = 1024,
	MAX_PLACES = 1 << 20,
	REST_FACTOR = 30,
};

struct slice {
	struct heap_search *search;
	const address_list *types;
	/* process_vm_readv would give a forked worker its own copy of each page that it shares. */
	int memory, pagemap;
	uint64_t *words;
};

int compare_addresses(const void *a, const void *b)
{
	return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

static void search_bytes(const struct slice *slice, uint64_t address, size_t size)
{
	struct heap_search *search = slice->search;
	const address_list *types = slice->types;
	uint64_t lowest = types->items[0], span = vec_last(types) - lowest;
	ssize_t got = pread(slice->memory, slice->words, size, (off_t)address);

	for (ssize_t i = 0; i < got / 8; i++) {
		if (slice->words[i] - lowest > span ||
		    !bsearch(&slice->words[i], types->items, types->count, sizeof(uint64_t),
			     compare_addresses))
			continue;

		uint64_t place = address + 8 * i;

		if (!map_get(&search->passes, place)) {
			if (search->places.count == MAX_PLACES)
				return;
			vec_push(&search->places, place);
		}
		map_put(&search->passes, place, search->pass);
	}
}

static void search_resident(const struct slice *slice, uint64_t address, size_t size)
{
	size_t page_bytes = getpagesize(), count = size / page_bytes;
	uint64_t entries[PIECE_BYTES / LEAST_PAGE_BYTES];

	if (!count || pread(slice->pagemap, entries, 8 * count,
			    (off_t)(address / page_bytes * 8)) != (ssize_t)(8 * count)) {
		search_bytes(slice, address, size);
		return;
	}
	for (size_t first = 0, end; first < count; first = end + 1) {
		for (end = first; end < count && entries[end] & PAGE_PRESENT;)
			end++;
		if (end > first)
			search_bytes(slice, address + first * page_bytes,
				     (end - first) * page_bytes);
	}
}

static void begin_pass(struct heap_search *search, pid_t tid)
{
	AUTO_FREE char *text = proc_read(tid, "maps", NULL);
	maps_list maps = { 0 };

	if (text)
		maps_parse(text, &maps);
	vec_each(entry, &maps) {
		if (entry->writable && !entry->inode && strcmp(entry->path, "[stack]") != 0 &&
		    entry->limit - entry->start <= MAX_AREA_BYTES)
			vec_push(&search->areas, (struct heap_area){ entry->start, entry->limit });
	}
	vec_deinit(&maps);
	search->pass++;
	search->pass_cost_ns = 0;
}

static void end_pass(struct heap_search *search)
{
	size_t kept = 0;

	vec_each(place, &search->places) {
		if (map_get(&search->passes, *place) + 1 >= search->pass)
			search->places.items[kept++] = *place;
		else
			map_remove(&search->passes, *place);
	}
	search->places.count = kept;
	vec_sort(&search->places, compare_addresses);
	search->is_complete = true;
	search->next_pass_ns =
		clock_now_ns() + MAX(LEAST_REST_NS, REST_FACTOR * search->pass_cost_ns);
}

static void continue_pass(const struct slice *slice, int64_t deadline_ns)
{
	struct heap_search *search = slice->search;
	int64_t start_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);

	while (search->areas.count) {
		struct heap_area *area = &vec_last(&search->areas);
		size_t size = MIN(area->limit - area->start, PIECE_BYTES);

		search_resident(slice, area->start, size);
		area->start += size;
		search->areas.count -= area->start == area->limit;
		if (clock_now_ns() >= deadline_ns)
			break;
	}
	search->pass_cost_ns += clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns;
	if (!search->areas.count)
		end_pass(search);
}

/* An object that lives for less than a pass is most likely to appear next to its kind. */
static void revisit_pools(const struct slice *slice)
{
	struct heap_search *search = slice->search;
	size_t count = search->places.count, pools = 0;
	uint64_t last = 0;

	for (size_t i = 0; i < MIN(count, PLACES_A_SLICE) && pools < POOLS_A_SLICE; i++) {
		uint64_t pool =
			search->places.items[search->turn++ % count] & -(uint64_t)POOL_BYTES;

		if (pool != last)
			search_resident(slice, pool, POOL_BYTES);
		pools += pool != last;
		last = pool;
	}
}

void heap_search_continue(struct heap_search *search, pid_t tid, const address_list *types,
			  int64_t deadline_ns)
{
	AUTO_CLOSE int memory = proc_open(tid, "mem", O_RDONLY);
	AUTO_CLOSE int pagemap = proc_open(tid, "pagemap", O_RDONLY);
	AUTO_FREE uint64_t *words = xmalloc(PIECE_BYTES);
	struct slice slice = { search, types, memory, pagemap, words };

	if (search->is_complete)
		revisit_pools(&slice);
	if (!search->areas.count && clock_now_ns() < search->next_pass_ns)
		return;
	if (!search->areas.count)
		begin_pass(search, tid);
	continue_pass(&slice, deadline_ns);
}

void heap_search_deinit(struct heap_search *search)
{
	vec_deinit(&search->places);
	vec_deinit(&search->areas);
	map_deinit(&search->passes);
}
