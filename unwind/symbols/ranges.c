#include "unwind/symbols/ranges.h"

enum {
	SCAN_MAX = 1 << 17 /* One bogus range over everything must not make look-ups linear. */
};

void ranges_add(range_list *ranges, uint64_t start, uint64_t end, uint64_t value)
{
	if (start < end)
		vec_push(ranges, (struct range){ .start = start, .end = end, .value = value });
}

static int compare_ties(const void *left, const void *right)
{
	const struct range *a = left, *b = right;

	return COMPARE(b->end, a->end) ?: COMPARE(b->value, a->value);
}

/* A radix sort: with qsort(), most of the time for reading a symbol table went here. */
static void sort_by_start(range_list *ranges)
{
	struct range *from = ranges->items, *to = xreallocarray(NULL, ranges->count, sizeof(*to));
	uint64_t differing = 0;

	vec_each(range, ranges)
		differing |= range->start ^ from->start;
	for (int shift = 0; shift < 64; shift += 8) {
		size_t places[UINT8_MAX + 2] = { 0 };
		struct range *emptied = from;

		if (!(uint8_t)(differing >> shift))
			continue;
		for (size_t i = 0; i < ranges->count; i++)
			places[1 + (uint8_t)(from[i].start >> shift)]++;
		for (size_t digit = 1; digit <= UINT8_MAX; digit++)
			places[digit] += places[digit - 1];
		for (size_t i = 0; i < ranges->count; i++)
			to[places[(uint8_t)(from[i].start >> shift)]++] = from[i];
		from = to;
		to = emptied;
	}
	free(to);
	ranges->items = from;
	ranges->capacity = ranges->count;
}

void ranges_sort(range_list *ranges)
{
	uint64_t reach = 0;

	sort_by_start(ranges);
	for (size_t first = 0, next = 1; first < ranges->count; first = next++) {
		while (next < ranges->count &&
		       ranges->items[next].start == ranges->items[first].start)
			next++;
		if (next - first > 1)
			qsort(&ranges->items[first], next - first, sizeof(struct range),
			      compare_ties);
	}
	vec_each(range, ranges)
		range->reach = reach = MAX(reach, range->end);
}

static size_t count_starting_by(const range_list *ranges, uint64_t address)
{
	size_t low = 0, high = ranges->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (ranges->items[middle].start <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

const struct range *ranges_preceding(const range_list *ranges, uint64_t address)
{
	size_t count = count_starting_by(ranges, address);

	return count ? &ranges->items[count - 1] : NULL;
}

const struct range *ranges_next_holding(const range_list *ranges, uint64_t address,
					const struct range *previous)
{
	size_t count = count_starting_by(ranges, address);
	size_t floor = count > SCAN_MAX ? count - SCAN_MAX : 0;

	for (size_t i = previous ? (size_t)(previous - ranges->items) : count;
	     i > floor && ranges->items[i - 1].reach > address; i--) {
		if (ranges->items[i - 1].end > address)
			return &ranges->items[i - 1];
	}
	return NULL;
}
