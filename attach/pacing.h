/* Decides how often one thread may be stopped. `{ 0 }` is a thread that has never been. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
	PAUSE_BUDGET_PERCENT = 2
};

struct pacing {
	int64_t paid_until_ns;		   /* When its pauses so far will be within the budget. */
	int looks_per_stop, looks_to_skip; /* Since a stop cut one of its transfers short. */
	int clean_stops;
};

enum pacing_verdict {
	PACING_STOP,
	PACING_OVER_BUDGET,
	PACING_AFTER_CUT,
};

/* For each look that finds the thread running. */
enum pacing_verdict pacing_ask(struct pacing *pacing, int64_t now_ns, bool has_budget);

void pacing_record_stop(struct pacing *pacing, int64_t now_ns, int64_t pause_ns, bool cut);
