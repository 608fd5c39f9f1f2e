#include <inttypes.h>

#include "base/random.h"
#include "tests/unit/unit.h"
#include "unwind/symbols/perf_map.h"
#include "unwind/symbols/ranges.h"

enum {
	LINES = 300
};

static void feed(struct perf_map *map, const char *text)
{
	perf_map_feed(map, text, strlen(text));
}

TEST(lines_may_have_prefixes_spaces_and_carriage_returns)
{
	AUTO(perf_map_deinit) struct perf_map map = { 0 };

	feed(&map, "1000 10 JS:*hot [eval]:1:13\n0x2000 0x8 int64 Demo::Leaf(int64)\r\n\n");
	assert_string_equal(perf_map_find(&map, 0x100f), "JS:*hot [eval]:1:13");
	assert_string_equal(perf_map_find(&map, 0x2000), "int64 Demo::Leaf(int64)");
	assert_null(perf_map_find(&map, 0x1010));
	assert_int_equal(map.bad_lines, 0);
}

TEST(unfinished_line_counts_once_it_ends)
{
	AUTO(perf_map_deinit) struct perf_map map = { 0 };

	feed(&map, "1000 10 first_ha");
	assert_null(perf_map_find(&map, 0x1000));
	feed(&map, "lf\n");
	assert_string_equal(perf_map_find(&map, 0x1000), "first_half");
}

TEST(bad_lines_are_counted_and_passed_over)
{
	AUTO(perf_map_deinit) struct perf_map map = { 0 };

	feed(&map, "hello\n1000\n-1 5 x\n1000 100000000 huge\nffffffffffffffff 9 wraps\n"
		   "11111111111111111 1 long\n1000 1g x\n1000 8 good\n");
	assert_int_equal(map.bad_lines, 7);
	assert_int_equal(map.entries.count, 1);
}

static void draw_ranges(struct random *random, range_list *ranges)
{
	for (int i = 0; i < LINES; i++) {
		uint64_t start = random_below(random, 1 << (8 + random_below(random, 20)));

		ranges_add(ranges, start,
			   start + 1 + random_below(random, 1 << random_below(random, 26)), i);
	}
}

/* Just before, or at, the start or the end of a range. */
static uint64_t draw_address(struct random *random, const range_list *ranges)
{
	const struct range *range = &ranges->items[random_below(random, ranges->count)];

	return (random_below(random, 2) ? range->start : range->end) - random_below(random, 2);
}

TEST(latest_covering_line_wins_however_the_text_is_split)
{
	AUTO(perf_map_deinit) struct perf_map map = { 0 };
	AUTO(buffer_deinit) struct buffer text = { 0 };
	struct random random = { 1 };
	range_list lines = { 0 };

	draw_ranges(&random, &lines);
	vec_each(line, &lines)
		buffer_printf(&text, "%" PRIx64 " %" PRIx64 " %" PRIu64 "\n", line->start,
			      line->end - line->start, line->value);
	for (size_t at = 0, size; at < text.size; at += size) {
		size = 1 + random_below(&random, MIN(text.size - at, 40));
		perf_map_feed(&map, text.bytes + at, size);
	}
	for (int i = 0; i < 3000; i++) {
		uint64_t address = draw_address(&random, &lines);
		long expected = -1;

		vec_each(line, &lines)
			expected = address >= line->start && address < line->end ? (long)line->value
										 : expected;
		assert_int_equal(strtol(perf_map_find(&map, address) ?: "-1", NULL, 10), expected);
	}
	vec_deinit(&lines);
}

TEST(sorted_ranges_give_all_that_hold_an_address)
{
	struct random random = { 2 };
	range_list ranges = { 0 };

	draw_ranges(&random, &ranges);
	ranges_sort(&ranges);
	for (int i = 0; i < 3000; i++) {
		uint64_t address = draw_address(&random, &ranges);
		const struct range *found = NULL;

		for (size_t k = ranges.count; k--;) {
			if (address < ranges.items[k].start || address >= ranges.items[k].end)
				continue;
			found = ranges_next_holding(&ranges, address, found);
			assert_ptr_equal(found, &ranges.items[k]);
		}
		assert_null(ranges_next_holding(&ranges, address, found));
	}
	vec_deinit(&ranges);
}
