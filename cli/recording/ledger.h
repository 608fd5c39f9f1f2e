/* Turns sightings into samples whose wall and CPU times add up. One thread at a time. */
#pragma once

#include "cli/recording/account.h"
#include "cli/recording/totals.h"
#include "profile/sample.h"

/* Where samples go. A sample's time counts from the first sighting. */
struct ledger_outlet {
	void (*sample)(void *context, const struct sample *sample);
	void *context;
};

struct ledger *ledger_create(struct ledger_outlet outlet);
void ledger_destroy(struct ledger *ledger);

/*
 * `frames` are the names for `raw`, the stack of a sighting with a snapshot. Samples come out at
 * each checkpoint and each process's end.
 */
void ledger_add(struct ledger *ledger, pid_t pid, const struct sighting *sighting,
		const frame_list *frames, const struct raw_stack *raw);

/* After the last sighting: what the processes are known to have used, watched or not. */
void ledger_expect_cpu(struct ledger *ledger, int64_t cpu_ns);

/* The sample comes out at once. */
struct parked;
void ledger_add_parked(struct ledger *ledger, const struct parked *parked);

const struct totals *ledger_totals(const struct ledger *ledger);
