/*
 * Copies a thread's Python frames while it is stopped, since they are on the heap. What one capture
 * of a thread reads is fetched in one system call at the next.
 */
#pragma once

#include "unwind/runtimes/python/code_cache.h"
#include "unwind/runtimes/python/threads.h"

/* What goes into the snapshot: this, the frames, and the records of the code that is new. */
struct python_capture {
	int64_t time_ns;
	uint64_t interpreter, pthread; /* 0 if the thread has no state. */
	uint64_t serial; /* Of that state. A later thread can have the same id and pthread_t. */
	uint64_t tid_address; /* It holds `inner_tid` for as long as `pthread` is this thread's. */
	pid_t inner_tid;
	uint32_t frame_count;
	enum walk_end end;
	bool is_collecting; /* Some thread is in the garbage collector. */
	struct python_frame frames[];
};

/* The tracer's own. `{ 0 }` is a new one. */
struct capturer {
	struct thread_index index;
	struct map habits; /* By thread id. Emptied when there are very many. */
	struct prefetch prefetch;
	python_frame_list frames;
	struct map new_codes;
	range_list log;
};

void capturer_run(struct capturer *capturer, struct code_cache *codes, struct snapshot *snapshot);
void capturer_deinit(struct capturer *capturer);
