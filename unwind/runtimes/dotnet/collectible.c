#include "unwind/runtimes/dotnet/collectible.h"

enum {
	MAX_RANGES = 4096,
	MAX_SUSPECTS = 128, /* Those nearest to the leaf. */
};

/* Words that point into collectible code. A stale one costs time, but no walk comes to it. */
struct suspects {
	uint64_t items[MAX_SUSPECTS];
	size_t count;
};

/* The index of the first range that ends above `address`. */
static size_t search(const clr_range_list *ranges, uint64_t address)
{
	size_t low = 0;

	for (size_t high = ranges->count; low < high;) {
		if (address >= ranges->items[(low + high) / 2].limit)
			low = (low + high) / 2 + 1;
		else
			high = (low + high) / 2;
	}
	return low;
}

/* Removes the ranges that overlap this one, and returns where they were. */
static size_t remove_overlaps(clr_range_list *ranges, uint64_t start, uint64_t limit)
{
	size_t first = search(ranges, start), after = first;

	while (after < ranges->count && ranges->items[after].start < limit)
		after++;
	if (after > first)
		memmove(ranges->items + first, ranges->items + after,
			(ranges->count - after) * sizeof(*ranges->items));
	ranges->count -= after - first;
	return first;
}

void clr_collectible_watch(struct clr_collectible *collectible, const struct clr_range *range)
{
	clr_range_list *ranges = &collectible->ranges;

	if (range->start >= range->limit || !(range->flags & RANGE_JITTED))
		return;
	pthread_mutex_lock(&collectible->lock);
	if (ranges->count == MAX_RANGES)
		ranges->count = 0;

	size_t place = remove_overlaps(ranges, range->start, range->limit);

	vec_reserve(ranges, ranges->count + 1);
	memmove(ranges->items + place + 1, ranges->items + place,
		(ranges->count++ - place) * sizeof(*range));
	ranges->items[place] = *range;
	pthread_mutex_unlock(&collectible->lock);
}

void clr_collectible_init(struct clr_collectible *collectible, const struct clr *clr,
			  struct memory *memory)
{
	clr_range_list present = { 0 };

	*collectible = (struct clr_collectible){ 0 };
	pthread_mutex_init(&collectible->lock, NULL);
	clr_ranges_list_collectible(memory, clr->range_map, &present);
	vec_each(range, &present)
		clr_collectible_watch(collectible, range);
	vec_deinit(&present);
}

void clr_collectible_deinit(struct clr_collectible *collectible)
{
	for (size_t i = 0; i < COLLECTIBLE_LOGS; i++)
		vec_deinit(&collectible->logs[i]);
	prefetch_deinit(&collectible->prefetch);
	vec_deinit(&collectible->ranges);
	pthread_mutex_destroy(&collectible->lock);
}

static void consider(const clr_range_list *ranges, uint64_t word, struct suspects *suspects)
{
	if (word < ranges->items[0].start || word >= vec_last(ranges).limit ||
	    word < ranges->items[search(ranges, word)].start)
		return;
	for (size_t i = 0; i < suspects->count; i++) {
		if (suspects->items[i] == word)
			return;
	}
	if (suspects->count < MAX_SUSPECTS)
		suspects->items[suspects->count++] = word;
}

static void scan(const clr_range_list *ranges, const struct snapshot *snapshot,
		 struct suspects *suspects)
{
	const struct snapshot_chunk *stack = snapshot->chunks.items;
	uint64_t word;

	consider(ranges, snapshot->registers.pc, suspects);
	for (uint64_t at = snapshot_sp(snapshot) - stack->address;
	     at < stack->size && stack->size - at >= sizeof(word); at += sizeof(word)) {
		memcpy(&word, snapshot->bytes.bytes + stack->offset + at, sizeof(word));
		consider(ranges, word, suspects);
	}
}

static void identify(struct clr_collectible *collectible, const struct clr *clr,
		     struct clr_sighting *sighting, struct buffer *extra)
{
	struct memory *memory = &collectible->prefetch.memory;
	enum clr_code_kind kind = clr_code_find(clr, memory, NULL, sighting->pc, &sighting->code);

	if (kind == CODE_METHOD &&
	    clr_method_identify(clr, memory, memory, sighting->code.descriptor, &sighting->method))
		buffer_add(extra, sighting, sizeof(*sighting));
	/* An empty place may be filled again, but code that stays has it for good. */
	if (kind != CODE_METHOD || sighting->code.range.flags & RANGE_COLLECTIBLE)
		return;
	pthread_mutex_lock(&collectible->lock);
	remove_overlaps(&collectible->ranges, sighting->pc, sighting->pc + 1);
	pthread_mutex_unlock(&collectible->lock);
}

void clr_collectible_capture(struct clr_collectible *collectible, const struct clr *clr,
			     struct snapshot *snapshot)
{
	struct prefetch *prefetch = &collectible->prefetch;
	range_list *log = &collectible->logs[snapshot->tid % COLLECTIBLE_LOGS];
	struct live_memory live = live_memory_of(snapshot->tid);
	struct clr_sighting sighting = { 0 };
	struct suspects suspects = { 0 };

	pthread_mutex_lock(&collectible->lock);
	if (collectible->ranges.count && snapshot->chunks.count)
		scan(&collectible->ranges, snapshot, &suspects);
	pthread_mutex_unlock(&collectible->lock);
	if (!suspects.count)
		return;
	prefetch_begin(prefetch, &live);
	vec_each(range, log)
		prefetch_want(prefetch, range->address, range->size);
	prefetch_fetch(prefetch);
	log->count = 0;
	prefetch->log = log;
	for (size_t i = 0; i < suspects.count; i++) {
		sighting.pc = suspects.items[i];
		identify(collectible, clr, &sighting, &snapshot->extra);
	}
}
