#include <inttypes.h>

#include "base/buffer.h"
#include "base/random.h"
#include "profile/tally.h"
#include "tests/unit/feed.h"
#include "tests/unit/unit.h"

enum {
	SMALL_LIMIT_BYTES = 1 << 20
};

static struct tally *begun(size_t limit_bytes)
{
	struct tally *tally = tally_create(limit_bytes);
	struct error err;

	assert_true(tally->sink.begin(&tally->sink, &feed_header, &err));
	return tally;
}

/* A line for each sample: "leaf<caller CPU THREAD". */
static char *listing(const struct tally *tally)
{
	AUTO(tally_cursor_deinit) struct tally_cursor cursor = { 0 };
	struct buffer out = { 0 };
	struct sample sample;

	while (tally_next(tally, &cursor, &sample)) {
		const struct label *thread =
			labels_find(sample.labels, sample.label_count, LABEL_THREAD_NAME);

		for (size_t i = 0; i < sample.depth; i++)
			buffer_printf(&out, "%s%s", i ? "<" : "", location_name(sample.frames[i]));
		buffer_printf(&out, " %" PRId64 " %s\n", sample.values[VALUE_CPU],
			      thread ? thread->text : "-");
	}
	return buffer_take(&out);
}

static int64_t cpu_sum(const struct tally *tally)
{
	AUTO(tally_cursor_deinit) struct tally_cursor cursor = { 0 };
	struct sample sample;
	int64_t sum = 0;

	while (tally_next(tally, &cursor, &sample))
		sum += sample.values[VALUE_CPU];
	return sum;
}

TEST(equal_stacks_with_equal_labels_merge_and_outlive_their_producer)
{
	AUTO(tally_cleanup) struct tally *tally = begun(TALLY_NO_LIMIT);
	struct feed feed = { 0 };

	feed_sink(&feed, &tally->sink, "main;a", 1, 7);
	feed_sink(&feed, &tally->sink, "main;a", 2, 8);
	feed_sink(&feed, &tally->sink, "main", 4, 0);
	feed_deinit(&feed);
	feed_sink(&feed, &tally->sink, "main;a", 8, 7);
	feed_deinit(&feed);

	AUTO_FREE char *text = listing(tally);

	assert_string_equal(text, "a<main 9 worker\na<main 2 worker\nmain 4 -\n");
	assert_int_equal(tally->totals[VALUE_WALL], 30);
}

TEST(replay_gives_the_same_profile)
{
	AUTO(tally_cleanup) struct tally *tally = begun(TALLY_NO_LIMIT);
	AUTO(tally_cleanup) struct tally *copy = tally_create(TALLY_NO_LIMIT);
	AUTO(feed_deinit) struct feed feed = { 0 };
	const char *comment = "3 samples were lost";
	struct profile_footer footer = { .default_type = VALUE_WALL,
					 .default_was_chosen = true,
					 .comments = &comment,
					 .comment_count = 1 };
	struct error err;

	feed_sink(&feed, &tally->sink, "main;a+b", 5, 7);
	tally->sink.flush(&tally->sink, &footer, &err);
	assert_true(tally_replay(tally, &copy->sink, &err));
	tally_cleanup(&tally);

	AUTO_FREE char *text = listing(copy);

	assert_string_equal(text, "a<main 5 worker\n");
	assert_string_equal(copy->header.title, "fed");
	assert_int_equal(copy->footer.default_type, VALUE_WALL);
	assert_true(copy->footer.default_was_chosen);
	assert_int_equal(copy->footer.comment_count, 1);
	assert_string_equal(copy->footer.comments[0], comment);
}

TEST(rare_stacks_merge_below_their_common_callers_and_totals_stay)
{
	AUTO(tally_cleanup) struct tally *tally = begun(SMALL_LIMIT_BYTES);
	AUTO(feed_deinit) struct feed feed = { 0 };
	struct random random = { 1 };
	struct error err;

	for (int i = 0; i < 20000; i++) {
		AUTO_FREE char *stack = xasprintf("main;parse;f%" PRIu64 ";g%" PRIu64,
						  random_next(&random), random_next(&random));

		feed_sink(&feed, &tally->sink, stack, 1, 1);
		feed_sink(&feed, &tally->sink, "main;hot", 1, 1);
		assert_true(tally_size_bytes(tally) <= SMALL_LIMIT_BYTES);
	}
	tally->sink.end(&tally->sink, &(struct profile_footer){ 0 }, &err);

	AUTO_FREE char *text = listing(tally);

	assert_non_null(strstr(text, "hot<main 20000 worker\n"));
	assert_non_null(strstr(text, FRAME_RARE "<parse<main "));
	assert_int_equal(cpu_sum(tally), 40000);
	assert_int_equal(tally->footer.comment_count, 1);
	assert_non_null(strstr(tally->footer.comments[0], FRAME_RARE));
}

TEST(threads_that_come_and_go_merge_too)
{
	AUTO(tally_cleanup) struct tally *tally = begun(SMALL_LIMIT_BYTES);
	AUTO(feed_deinit) struct feed feed = { 0 };

	for (int tid = 2; tid < 20002; tid++) {
		feed_sink(&feed, &tally->sink, "start;job", 1, tid);
		feed_sink(&feed, &tally->sink, "main", 1, 1);
		assert_true(tally_size_bytes(tally) <= SMALL_LIMIT_BYTES);
	}

	AUTO_FREE char *text = listing(tally);

	assert_non_null(strstr(text, "main 20000 worker\n"));
	assert_non_null(strstr(text, THREAD_RARE));
	assert_null(strstr(text, FRAME_RARE));
	assert_int_equal(cpu_sum(tally), 40000);
}

TEST(limit_below_any_tally_still_keeps_the_totals)
{
	AUTO(tally_cleanup) struct tally *tally = begun(1);
	AUTO(feed_deinit) struct feed feed = { 0 };

	for (int i = 0; i < 200; i++) {
		AUTO_FREE char *stack = xasprintf("f%d;g;h", i);

		feed_sink(&feed, &tally->sink, stack, i % 2 ? 3 : -1, i);
	}
	assert_int_equal(cpu_sum(tally), 200);
}

TEST(sums_stop_at_the_largest_number)
{
	AUTO(tally_cleanup) struct tally *tally = begun(TALLY_NO_LIMIT);
	AUTO(feed_deinit) struct feed feed = { 0 };

	feed_sink(&feed, &tally->sink, "main", INT64_MAX, 0);
	feed_sink(&feed, &tally->sink, "main", INT64_MAX, 0);
	assert_int_equal(cpu_sum(tally), INT64_MAX);
}
