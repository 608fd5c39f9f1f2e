/*
 * Finds the thread states that belong to a thread. A state names its thread by pthread_t, and libc
 * keeps the thread's id behind that, so it needs no register and works for a sleeping thread too.
 */
#pragma once

#include "base/map.h"
#include "unwind/runtimes/python/objects.h"

struct thread_state {
	uint64_t address, interpreter, serial, pthread;
	uint64_t frame;	 /* As of the last read; a cframe where there are those. */
	pid_t tid;	 /* In the process's own namespace. */
	bool is_settled; /* It has run code, so `pthread` is no longer that of its maker. */
};

/* `{ 0 }` knows none. */
struct thread_index {
	VEC(struct thread_state) states;
	struct map serials; /* Of the states that are listed, by address; plus one. */
	size_t rebuild_count;
	int64_t rebuilt_ns;
	int tid_offset;
};

enum {
	MAX_INTERPRETERS = 256,
	MAX_STATES_A_THREAD = 4,
};

struct thread_states {
	struct thread_state items[MAX_STATES_A_THREAD]; /* The newest interpreter's first. */
	size_t count;
};

/* The states in which the thread has frames; failing that, one in which it has none. */
void thread_index_find(struct thread_index *index, struct reader *reader, const struct arch *arch,
		       pid_t tid, struct thread_states *found_out);

void thread_index_deinit(struct thread_index *index);

/* The oldest interpreter; 0 if there is none. */
uint64_t main_interpreter(struct reader *reader);
