/*
 * The capture. A thread runs on its goroutine's stack, its system stack (g0) or its signal stack,
 * and a walk may need all three. Goroutine stacks move, so none can be read later.
 */
#pragma once

#include "unwind/runtimes/go/globals.h"
#include "unwind/runtimes/go/goroutine.h"
#include "unwind/runtimes/prefetch.h"
#include "unwind/runtimes/runtime.h"

enum {
	GO_THREAD_SLOTS = 256
};

/* What a capture tells the walker. */
struct go_context {
	struct goroutine current; /* All zeros if the thread has none. */
	uint64_t system_sp;	  /* Where the system stack is entered; 0 if it is not in use. */
};

/* What the last capture of a thread found. It is only a hint of what to read. */
struct go_thread {
	pid_t tid, inner_tid;
	uint64_t m, system_g, current_g;
	bool was_off_goroutine;
	int64_t retry_ns; /* Until then it is taken to have no m. */
};

/* It belongs to the capture: the walker does not use it. */
struct go_threads {
	const struct runtime_process *process;
	const struct go_layout *layout;
	const struct go_globals *globals;
	uint64_t text, text_limit;
	uint64_t callback, callback_limit; /* runtime.cgocallback; 0 if C cannot call Go. */

	struct go_thread slots[GO_THREAD_SLOTS]; /* By tid. */
	struct map ms; /* By the thread's id in its own namespace. Remade when one is missing. */
	int64_t list_again_ns;
	struct live_memory live;
	struct prefetch prefetch;

	/* From go_threads_bound() to go_threads_capture(). */
	const struct snapshot *seen;
	struct goroutine current, system, signal;
};

uint64_t go_threads_bound(struct go_threads *threads, const struct snapshot *snapshot);
void go_threads_capture(struct go_threads *threads, struct snapshot *snapshot);
void go_threads_deinit(struct go_threads *threads);
