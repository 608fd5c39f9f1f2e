/* The names that the threading module has for threads. */
#pragma once

#include "unwind/runtimes/python/capture.h"

/* `{ 0 }` knows none. */
struct thread_names {
	struct import threading;
	struct map by_tid; /* Emptied when there are very many. */
	struct prefetch prefetch;
};

/* Appends nothing for a thread that has none. */
void thread_names_add(struct thread_names *names, const struct python_binary *binary,
		      struct runtime_walk *walk, struct buffer *out);

void thread_names_deinit(struct thread_names *names);
