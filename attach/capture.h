/* What is done with a thread in a ptrace stop, and just after it. */
#pragma once

#include "attach/watch.h"

struct capture {
	bool copied; /* watch->next_snapshot holds the thread. */
	struct call call;
	struct counters counters;
	int64_t began_ns;
};

/*
 * While the thread is stopped: copies it if a sample is owed, and takes back an EINTR that the stop
 * caused. `thread` is NULL if it is not known. `stop_signal` is what the stop was reported with,
 * and `signal` is what the thread will be given, or 0.
 */
void capture_begin(struct capture *capture, struct watch *watch, struct thread *thread, pid_t tid,
		   int stop_signal, int signal);

/* Once it runs again: reports the sample, and accounts for the pause and for any harm. */
void capture_finish(const struct capture *capture, struct watch *watch, struct thread *thread);

/* For a thread that is likely to be stopped next: warms the caches that its capture will need. */
void capture_rehearse(struct watch *watch, const struct thread *thread);
