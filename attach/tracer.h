/*
 * Looks at every thread of some processes on a jittered clock, on a thread of its own, and sends
 * sightings down a channel. SIGCHLD is the tracer's: every thread of the program must block it.
 */
#pragma once

#include "attach/sighting.h"
#include "base/error.h"

struct tracer_options {
	int64_t period_ns;
	int64_t duration_ns; /* 0: until tracer_finish(). */
	int64_t window_ns;   /* A checkpoint that ends a window comes this often. 0: never. */
	bool keep_rate;	     /* The user chose the rate, so there is no budget for pauses. */
	bool once;	     /* One tick; a few if a stop is refused. */
	bool kernel_stacks;
	const char *thread_glob; /* Threads with other names are left alone. May be NULL. */
};

/* It raises the limit on descriptors, which is quick only while the program has one thread. */
struct tracer *tracer_create(const struct tracer_options *options, struct channel *sightings);

/* After tracer_finish(), and once every snapshot has been recycled. */
void tracer_destroy(struct tracer *tracer);

/* Any thread, before or after the start. Unless it fails, a SIGHTING_PROCESS_END will come. */
bool tracer_add(struct tracer *tracer, pid_t pid, struct capture_hook hook, void *owner,
		struct error *err);

bool tracer_start(struct tracer *tracer, struct error *err);

/* Any thread. The next window starts now, and has the full length. */
void tracer_end_window(struct tracer *tracer);

/* Returns once no thread is attached; none will be until tracer_resume(). */
void tracer_suspend(struct tracer *tracer);
void tracer_resume(struct tracer *tracer);

/*
 * Lets every thread go, ends every process, sends a last checkpoint and closes the channel. The
 * tracer does the same by itself when its duration is over.
 */
void tracer_finish(struct tracer *tracer);

/* Any thread. */
void tracer_recycle(struct tracer *tracer, struct snapshot *snapshot);
