/*
 * Everything that uses ptrace. A thread is attached for one sample: seize, interrupt, copy, detach.
 * Each stop is served as it comes, so a slow thread holds up no other.
 */
#pragma once

#include "attach/watch.h"

enum stop_result {
	STOP_ASKED,	 /* A sighting will come. */
	STOP_LOOK_AGAIN, /* The thread may no longer be running. */
	STOP_REFUSED,
};

/* A look older than this means that the tracer lost its CPU; the thread may be asleep by now. */
int64_t stops_fresh_look_ns(void);

/* For a thread that was seen running at `looked_ns`, with `counters`, on `processor`. */
enum stop_result stop_ask(struct watch *watch, struct thread *thread, int64_t looked_ns,
			  const struct counters *counters, int processor);

/* Serves the stops that have come. */
void stops_serve(struct watch *watch);

/* Sleeps until a stop may have come, stops_wake() is called, or the time is `until_ns`. */
void stops_sleep(int64_t until_ns);

/* Any thread. */
void stops_wake(pthread_t tracer_thread);

/* Gives up on a thread's stop, because it is dead or no longer wanted. */
void stop_abandon(struct watch *watch, struct thread *thread);

/*
 * ptrace cannot detach a thread that is not stopped, but the kernel does when the tracing thread
 * exits. This says whether that is needed, and would harm no stop that is under way.
 */
bool stops_want_new_tracer(const struct watch *watch);

/* Waits briefly for the stops that are about to come, so that the tracing thread can exit. */
void stops_drain(struct watch *watch);

/* After the tracing thread has exited. */
void stops_forget_all(struct watch *watch);

/*
 * From another thread, when the tracer is stuck. PTRACE_SEIZE waits for an exec to finish, and the
 * exec waits for its traced sibling threads to be reaped.
 */
void stops_reap_dead(struct watch *watch);
