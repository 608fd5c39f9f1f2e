/* The state that the parts of the tracer share. It belongs to the tracer's thread. */
#pragma once

#include "attach/thread.h"
#include "attach/tracer.h"
#include "base/histogram.h"
#include "base/random.h"

struct process {
	pid_t pid;
	void *owner;
	struct capture_hook hook;
	char name[THREAD_NAME_BYTES];
	struct task_directory tasks;
	VEC(struct thread *) threads;
	bool listed; /* Threads found from now on are newborn. */
	int lifeless_ticks;
	const struct arch *low_arch; /* Its architecture, while its addresses fit in 32 bits. */
	bool may_be_foreign;	     /* It may have exec'd a program of an unknown architecture. */

	clockid_t clock;
	int64_t clock_start_ns, clock_ns;
	int64_t threads_cpu_ns;	      /* What its threads' clocks, living or not, account for. */
	int64_t swept_unaccounted_ns; /* What they did not, when all were last read. */

	size_t dormant_count;
	int64_t dormant_check_ns;	/* When to check next that dormant threads are at rest. */
	int64_t dormant_unaccounted_ns; /* At the last check. */
	int64_t stirred_ns;		/* When it was last not proved. */
};

struct watch {
	struct tracer_options options;
	struct moment now; /* The current tick. */
	int64_t woke_ns;   /* When the tracer got a CPU for it. */
	struct random random;
	struct task_files files;
	uint64_t thread_serial;
	int64_t contested_ticks; /* Those up to the last in which a stop was refused. */

	VEC(struct process *) processes;
	size_t thread_count, idle_count; /* At the last tick. */

	/* The threads that ptrace has attached. Changes need the lock: see stops_reap_dead(). */
	VEC(struct thread *) attached;
	pid_list strays; /* No longer watched, but perhaps still attached. */
	pthread_mutex_t attached_lock;
	int64_t fresh_look_ns;

	struct parcel_list unsent;
	struct channel *sightings;
	struct channel spare_snapshots;
	struct snapshot *next_snapshot;

	struct tracer_stats stats;
	struct histogram pauses;
};
