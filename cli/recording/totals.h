/* What a recording amounts to so far, and the sentences that say what it lacks. */
#pragma once

#include "attach/sighting.h"
#include "base/notes.h"
#include "unwind/raw_stack.h"

enum {
	PROCESS_TOTALS_MAX = 256
};

struct process_totals {
	pid_t pid;
	char name[THREAD_NAME_BYTES];
	int64_t threads, samples, cpu_ns;
	bool ended_early;
};

/* Plain data. Samples are counted as in the profile: one for each thread and tick. */
struct totals {
	int64_t duration_ns;
	int64_t threads, samples, cpu_ns, unsampled_cpu_ns;
	int64_t unfound_cpu_ns; /* What descendants used outside the watch; known at the end. */
	int64_t samples_by_end[WALK_END_COUNT]; /* Of those that have a stack. */
	int64_t samples_by_loss[LOSS_COUNT], wall_ns_by_loss[LOSS_COUNT];
	int64_t parked_samples, parked_cut; /* Of tasks, which come on top of the threads'. */
	struct tracer_stats tracer;

	/* Of the processes that have ended, the ones that used most CPU, in that order. */
	struct process_totals processes[PROCESS_TOTALS_MAX];
	size_t listed_processes, process_count;
};

void totals_add_process(struct totals *totals, const struct process_totals *process);

/* The counts and times added after `before`. Pause lengths in it mean nothing. */
struct totals totals_since(const struct totals *totals, const struct totals *before);

int64_t totals_samples_with_stack(const struct totals *totals);

/* Whether the targets used under 1% of a core, so that wall time is the view to open on. */
bool totals_are_idle(const struct totals *totals);

/* Adds a sentence for each kind of loss, cut, harm or lowered rate that there was. */
void totals_describe_losses(const struct totals *totals, struct notes *sentences);
