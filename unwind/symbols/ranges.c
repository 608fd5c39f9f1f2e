#include "unwind/symbols/ranges.h"

enum {
	SCAN_MAX = 1 << 17 /* One bogus range over everything must not make look-ups linear. */
};

void ranges_add(range_list *ranges, uint64_t start, uint64_t end, uint64_t value)
{
	if (start < end)
		vec_push(ranges, (struct range){ .start = start, .end = end, .value = value });
}

static int compare_ranges(const void *left, const void *right)
{
	const struct range *a = left, *b = right;

	return COMPARE(a->start, b->start) ?: COMPARE(b->end, a->end) ?: COMPARE(b->value, a->value);
}

void ranges_sort(range_list *ranges)
{
	uint64_t reach = 0;

	vec_sort(ranges, compare_ranges);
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
