#include "attach/ticker.h"

struct ticker ticker_start(int64_t start_ns, int64_t period_ns, uint64_t seed)
{
	return (struct ticker){ .period_ns = period_ns, .slot_ns = start_ns, .random = { seed } };
}

int64_t ticker_advance(struct ticker *ticker, int64_t earliest_ns)
{
	int64_t period_ns = ticker->period_ns;
	int64_t offset_ns = ticker->offset_ns - period_ns / 2 +
			    (int64_t)random_below(&ticker->random, period_ns);

	/* Reflecting at the bounds keeps every phase equally likely, and the rate exact. */
	if (offset_ns > period_ns)
		offset_ns = 2 * period_ns - offset_ns;
	else if (offset_ns < -period_ns)
		offset_ns = -2 * period_ns - offset_ns;
	ticker->offset_ns = offset_ns;
	ticker->slot_ns += period_ns;

	int64_t late_ns = earliest_ns - ticker_due_ns(ticker);
	int64_t missed = late_ns > 0 ? (late_ns + period_ns - 1) / period_ns : 0;

	ticker->slot_ns += missed * period_ns;
	return missed;
}
