/* Turns a parked task's stack into a sample: it has no thread and no CPU time. */
#pragma once

#include "cli/recording/ledger.h"
#include "unwind/runtimes/tasks.h"

struct parked {
	pid_t pid;
	const char *process_name;
	const frame_list *frames;
	const struct raw_stack *raw;
	struct task_weight weight;
};

/* `start_ns` is when the profile began. */
void parked_emit(const struct parked *parked, int64_t start_ns, struct ledger_outlet outlet);
