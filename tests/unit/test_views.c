/* Properties of every view on random profiles. tests/views checks what they say. */
#include "base/random.h"
#include "base/text.h"
#include "output/views/diff.h"
#include "output/views/page.h"
#include "output/views/report.h"
#include "output/views/svg.h"
#include "tests/unit/feed.h"
#include "tests/unit/unit.h"

enum {
	ROUNDS = 60
};

/* An extreme profile has values of either sign that overflow when added. */
static struct tally *random_tally(struct random *random, bool is_extreme)
{
	static const char *const names[] = {
		"main", "a", "b+a", "", "[x]", "<&\033[m", "日本\xff"
	};
	AUTO(feed_deinit) struct feed feed = { 0 };
	struct tally *tally = tally_create(TALLY_NO_LIMIT);
	struct profile_footer footer = { .duration_ns = random_below(random, 3) * 1000,
					 .default_type = VALUE_CPU };
	struct error err;

	tally->sink.begin(&tally->sink, &feed_header, &err);
	for (size_t count = random_below(random, 40); count--;) {
		AUTO(buffer_deinit) struct buffer stack = { 0 };

		for (size_t depth = 1 + random_below(random, 6); depth--;)
			buffer_printf(&stack, "%s%s",
				      names[random_below(random, ARRAY_SIZE(names))],
				      depth ? ";" : "");
		feed_sink(&feed, &tally->sink, buffer_text(&stack),
			  is_extreme ? random_next(random) : random_below(random, 1000),
			  random_below(random, 3));
	}
	tally->sink.end(&tally->sink, &footer, &err);
	return tally;
}

static void check_sums(const struct report_group *flat, const struct report_group *tree)
{
	int64_t own = 0, called = 0;

	vec_each(row, &flat->functions.rows) {
		own += (*row)->own[VALUE_CPU];
		assert_in_range((*row)->total[VALUE_CPU], (*row)->own[VALUE_CPU], flat->total);
	}
	vec_each(row, &flat->callers.rows)
		called += (*row)->own[VALUE_CPU];
	assert_int_equal(own, flat->total);
	assert_int_equal(called, flat->total);

	own = 0;
	for (uint32_t i = CALL_ROOT; (i = call_tree_next(&tree->tree, i));)
		own += tree->tree.nodes.items[i].own;
	assert_int_equal(own, flat->total);
}

TEST(table_callers_and_tree_all_add_up_to_the_total)
{
	struct random random = { 1 };
	struct error err;
	struct report_request by_table = { .type = VALUE_CPU,
					   .grouping = GROUP_BY_THREAD,
					   .callers = pattern_create(".*", &err) };
	struct report_request by_tree = { .type = VALUE_CPU,
					  .grouping = GROUP_BY_THREAD,
					  .tree = true };

	for (int round = 0; round < ROUNDS; round++) {
		AUTO(tally_cleanup) struct tally *tally = random_tally(&random, false);
		AUTO(report_deinit) struct report flat = report_compute(tally, &by_table);
		AUTO(report_deinit) struct report tree = report_compute(tally, &by_tree);

		assert_int_equal(flat.selected, tally->totals[VALUE_CPU]);
		for (size_t i = 0; i < flat.groups.count; i++)
			check_sums(&flat.groups.items[i], &tree.groups.items[i]);
	}
	pattern_destroy(by_table.callers);
}

static void add_reports(struct buffer *out, const struct tally *tally, struct random *random)
{
	struct report_request request = { .type = VALUE_CPU,
					  .by_line = random_below(random, 2),
					  .grouping = random_below(random, 3),
					  .rows = 1 + random_below(random, 8),
					  .tree = random_below(random, 2) };
	AUTO(report_deinit) struct report report = report_compute(tally, &request);

	report_add_text(out, &report, random_below(random, 100));
	report_add_json(out, &report);
}

static void add_diffs(struct buffer *out, struct comparison *comparison, struct random *random)
{
	struct error err;

	assert_true(comparison_prepare(comparison, &err));

	AUTO(diff_deinit) struct diff diff = diff_compute(comparison, random_below(random, 2));

	diff_add_text(out, &diff,
		      &(struct diff_layout){ .rows = 3, .columns = random_below(random, 100) });
	diff_add_json(out, &diff, SIZE_MAX);
	page_add_comparison(out, comparison);
}

TEST(every_view_of_any_profile_is_clean_text)
{
	struct random random = { 2 };

	for (int round = 0; round < ROUNDS; round++) {
		AUTO(tally_cleanup) struct tally *before = random_tally(&random, round % 2);
		AUTO(tally_cleanup) struct tally *after = random_tally(&random, round % 3 == 0);
		struct comparison comparison = { .tallies = { before, after },
						 .names = { "a", "b" } };
		AUTO(buffer_deinit) struct buffer out = { 0 };

		svg_add(&out, before);
		page_add(&out, before);
		add_reports(&out, before, &random);
		add_diffs(&out, &comparison, &random);
		assert_true(utf8_is_valid(out.bytes, out.size));
		assert_int_equal(strcspn(buffer_text(&out), "\033"), out.size);
	}
}
