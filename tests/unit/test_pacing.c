#include "attach/pacing.h"
#include "attach/ticker.h"
#include "base/clock.h"
#include "base/histogram.h"
#include "tests/unit/unit.h"

#define PERIOD_NS (10 * NS_PER_MS)

TEST(ticks_keep_the_rate_and_fall_on_every_phase)
{
	struct ticker ticker = ticker_start(NS_PER_S, PERIOD_NS, 1);
	int phases[10] = { 0 };

	for (int i = 0; i < 50000; i++) {
		int64_t before_ns = ticker_due_ns(&ticker);

		assert_int_equal(ticker_advance(&ticker, before_ns), 0);
		assert_in_range(ticker_due_ns(&ticker) - before_ns, PERIOD_NS / 2,
				PERIOD_NS * 3 / 2);
		phases[ticker_due_ns(&ticker) % PERIOD_NS * 10 / PERIOD_NS]++;
	}
	assert_in_range((ticker_due_ns(&ticker) - NS_PER_S) / PERIOD_NS, 49999, 50001);
	for (int i = 0; i < 10; i++)
		assert_in_range(phases[i], 4700, 5300);
}

TEST(late_ticks_are_left_out_and_counted)
{
	struct ticker ticker = ticker_start(0, PERIOD_NS, 2);

	assert_in_range(ticker_advance(&ticker, 100 * PERIOD_NS), 99, 100);
	assert_in_range(ticker_due_ns(&ticker), 100 * PERIOD_NS, 101 * PERIOD_NS);
}

static int stops_in_a_minute(int64_t pause_ns, bool has_budget, bool cut)
{
	struct pacing pacing = { 0 };
	int stops = 0;

	for (int64_t now_ns = NS_PER_S; now_ns < 61 * NS_PER_S; now_ns += PERIOD_NS) {
		if (pacing_ask(&pacing, now_ns, has_budget) == PACING_STOP) {
			pacing_record_stop(&pacing, now_ns, pause_ns, cut);
			stops++;
		}
	}
	return stops;
}

TEST(pauses_stay_within_the_budget_unless_the_rate_was_chosen)
{
	assert_int_equal(stops_in_a_minute(50 * NS_PER_US, true, false), 6000);
	assert_in_range(stops_in_a_minute(2 * NS_PER_MS, true, false), 600, 606);
	assert_int_equal(stops_in_a_minute(2 * NS_PER_MS, false, false), 6000);
}

TEST(each_cut_makes_stops_rarer)
{
	assert_int_equal(stops_in_a_minute(0, false, true), 7);
}

TEST(percentiles_are_close)
{
	struct histogram histogram = { 0 };

	assert_int_equal(histogram_percentile(&histogram, 50), 0);
	for (int value = 1; value <= 100000; value++)
		histogram_add(&histogram, value);
	assert_in_range(histogram_percentile(&histogram, 50), 50000, 53500);
	assert_in_range(histogram_percentile(&histogram, 99), 99000, 100000);
}
