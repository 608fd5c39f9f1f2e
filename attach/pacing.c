#include "attach/pacing.h"

#include "base/alloc.h"
#include "base/clock.h"

/* The budget may be overdrawn by this much time's worth, so that one slow stop changes nothing. */
#define OVERDRAFT_NS (500 * NS_PER_MS)

enum {
	LOOKS_PER_STOP_AFTER_CUT = 64,
	MOST_LOOKS_PER_STOP = 4096,
	CLEAN_STOPS_TO_RELENT = 16,
};

enum pacing_verdict pacing_ask(struct pacing *pacing, int64_t now_ns, bool has_budget)
{
	if (pacing->looks_to_skip) {
		pacing->looks_to_skip--;
		return PACING_AFTER_CUT;
	}
	if (has_budget && pacing->paid_until_ns > now_ns + OVERDRAFT_NS)
		return PACING_OVER_BUDGET;
	return PACING_STOP;
}

void pacing_record_stop(struct pacing *pacing, int64_t now_ns, int64_t pause_ns, bool cut)
{
	/* A pause of seconds comes from sampler being stopped; it must not blind us for minutes. */
	int64_t cost_ns = MIN(pause_ns, 100 * NS_PER_MS) * 100 / PAUSE_BUDGET_PERCENT;

	pacing->paid_until_ns = MAX(pacing->paid_until_ns, now_ns) + cost_ns;
	if (cut) {
		pacing->looks_per_stop =
			MIN(MAX(2 * pacing->looks_per_stop, LOOKS_PER_STOP_AFTER_CUT),
			    MOST_LOOKS_PER_STOP);
		pacing->clean_stops = 0;
	} else if (pacing->looks_per_stop > LOOKS_PER_STOP_AFTER_CUT &&
		   ++pacing->clean_stops == CLEAN_STOPS_TO_RELENT) {
		pacing->looks_per_stop /= 2;
		pacing->clean_stops = 0;
	}
	pacing->looks_to_skip = MAX(pacing->looks_per_stop - 1, 0);
}
