/*
 * What the tracer reports. It reports only changes: a thread stays as last seen until its next
 * sighting, so one that sleeps for an hour costs one.
 */
#pragma once

#include "attach/snapshot.h"
#include "base/channel.h"

enum {
	THREAD_NAME_BYTES = 16
};

struct moment {
	int64_t tick;	 /* How many ticks came before. */
	int64_t time_ns; /* CLOCK_MONOTONIC. */
};

enum thread_state {
	STATE_RUNNING,
	STATE_RUNNABLE,
	STATE_SLEEPING,
	STATE_DISK,
	STATE_STOPPED,
	STATE_UNKNOWN,
};

enum stack_source {
	STACK_SNAPSHOT,
	STACK_UNCHANGED,
	STACK_LAST_RUNNING, /* It runs, but was spared a stop: its last stop stands for this too. */
	STACK_KERNEL_ONLY,  /* An io_uring worker, which has no user stack. */
	STACK_LOST,
};

enum loss {
	LOSS_NONE,
	LOSS_TRACED,
	LOSS_DENIED,
	LOSS_FOREIGN,
	LOSS_NO_STOP,
	LOSS_RESTLESS,
	LOSS_SUSPENDED,
	LOSS_COUNT,
};

/* How the thread was, apart from its stack. */
struct thread_status {
	enum thread_state state;
	const char *syscall; /* A static string, or NULL. */
	char name[THREAD_NAME_BYTES], process_name[THREAD_NAME_BYTES];
};

/* Totals since the start. */
struct tracer_stats {
	int64_t ticks, missed_ticks;
	int64_t stops, pause_median_ns, pause_p99_ns, pause_longest_ns;
	int64_t spared_for_budget, spared_after_cut, spared_in_transfer; /* Stops not made. */
	int64_t restarted_calls, cut_transfers;
};

enum sighting_kind {
	SIGHTING_THREAD,	 /* From `moment` on, the thread is like this. */
	SIGHTING_THREAD_CLOCK,	 /* Only its CPU time is news. */
	SIGHTING_THREAD_AWAITED, /* Its CPU time at `moment`, from which a sighting is to come. */
	SIGHTING_THREAD_END,
	SIGHTING_PROCESS_CLOCK, /* `cpu_ns` is what no thread's clock accounts for. */
	SIGHTING_PROCESS_END,	/* The same, after each of its threads' ends. */
	SIGHTING_CHECKPOINT,	/* Everything up to `moment` has been reported. */
};

struct sighting {
	struct parcel parcel;
	enum sighting_kind kind;
	struct moment moment;

	void *owner;		/* What came with the process to tracer_add(). */
	uint64_t thread_serial; /* Unlike a TID, never reused. */
	pid_t tid;
	int64_t cpu_ns; /* Since watching began. */
	bool newborn;	/* The thread began while its process was watched. */
	bool has_clock; /* Without one, its CPU time is in its process's. */

	struct thread_status status;
	enum stack_source source;
	enum loss loss;
	bool asleep;		   /* The snapshot was taken without a stop. */
	struct snapshot *snapshot; /* To be given back with tracer_recycle(). */
	char *kernel_stack;	   /* As in /proc/PID/stack, or NULL. */

	bool exited; /* The process itself has ended, not only the watch on it. */
	bool ends_window;
	bool is_last;		    /* No checkpoint follows this one. */
	struct tracer_stats *stats; /* Of a checkpoint. */
};

/* Its snapshot must have been given back. */
static inline void sighting_destroy(struct sighting *sighting)
{
	free(sighting->kernel_stack);
	free(sighting->stats);
	free(sighting);
}
