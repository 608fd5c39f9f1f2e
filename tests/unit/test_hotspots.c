#include "output/hotspots.h"
#include "tests/unit/feed.h"
#include "tests/unit/unit.h"

static struct sink *begun(void)
{
	struct sink *sink = hotspots_create(4 << 20);
	struct error err;

	assert_true(sink->begin(sink, &feed_header, &err));
	return sink;
}

/* Destroys the sink. */
static char *table_of(struct sink *sink, size_t rows, size_t columns)
{
	struct buffer out = { 0 };

	hotspots_add_table(sink, VALUE_CPU, rows, columns, &out);
	sink_destroy(sink);
	return buffer_take(&out);
}

TEST(hottest_come_first_and_recursion_counts_once)
{
	AUTO(feed_deinit) struct feed feed = { 0 };
	struct sink *sink = begun();

	feed_sink(&feed, sink, "main;walk;walk;walk", 30, 0);
	feed_sink(&feed, sink, "main;walk;walk+hash", 60, 0);
	feed_sink(&feed, sink, "main;third", 10, 0);

	AUTO_FREE char *table = table_of(sink, 2, 80);

	assert_string_equal(table, "   Own%    Own  Total%  Total  Function\n"
				   "  60.0%  60 ns   60.0%  60 ns  hash\n"
				   "  30.0%  30 ns   90.0%  90 ns  walk\n");
}

TEST(column_without_values_gives_no_table)
{
	AUTO(feed_deinit) struct feed feed = { 0 };
	struct sink *sink = begun();

	feed_sink(&feed, sink, "main;sleep", 0, 0);

	AUTO_FREE char *table = table_of(sink, 10, 80);

	assert_string_equal(table, "");
}

TEST(names_are_escaped_and_fit_the_terminal)
{
	AUTO(feed_deinit) struct feed feed = { 0 };
	struct sink *sink = begun();

	feed_sink(&feed, sink, "\033[2J日本語のとても長い名前", 10, 0);

	AUTO_FREE char *table = table_of(sink, 10, 50);

	assert_string_equal(strchr(table, '\n'),
			    "\n 100.0%  10 ns  100.0%  10 ns  \\x1b[2J日本語の...\n");
}

TEST(hot_function_survives_a_flood_of_cold_ones)
{
	AUTO(feed_deinit) struct feed feed = { 0 };
	struct sink *sink = begun();

	for (int i = 0; i < 40000; i++) {
		AUTO_FREE char *cold = xasprintf("main;cold%d", i);

		feed_sink(&feed, sink, cold, 1, 0);
		if (i >= 20000)
			feed_sink(&feed, sink, "main;late", 2, 0);
	}

	AUTO_FREE char *table = table_of(sink, 1, 80);

	assert_non_null(strstr(table, "  50.0%  40 us   50.0%  40 us  late\n  (Lower bounds"));
}
