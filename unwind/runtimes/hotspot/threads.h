/* Which JavaThread belongs to which of the kernel's threads, and what it is called. */
#pragma once

#include <pthread.h>

#include "base/map.h"
#include "unwind/runtimes/hotspot/objects.h"
#include "unwind/runtimes/prefetch.h"
#include "unwind/runtimes/runtime.h"

struct java_thread {
	uint64_t address; /* 0 for one that the JVM does not list, such as a collector's. */
	struct buffer name;

	pid_t tid, inner_tid;
	uint64_t name_reference;
	uint64_t misses;
	range_list footprint; /* What the last look at it read. */
};

/* Each look checks what it finds. The maps are emptied when they are full. */
struct threads {
	const struct tables *tables;
	const struct arch *arch;
	struct runtime_process *process;
	struct objects objects;

	struct map listed; /* The JVM's list: addresses by inner tid. */
	struct map seen;   /* struct java_thread by tid. */
	int64_t rest_until_ns;
	struct prefetch prefetch;
	struct buffer name;

	pthread_mutex_t lock; /* For the next. */
	struct map addresses; /* By tid. */
};

void threads_init(struct threads *threads, const struct tables *tables, const struct arch *arch,
		  struct runtime_process *process);
void threads_deinit(struct threads *threads);

/* The thread as it is now, valid until the next call. When warm, that is one system call. */
const struct java_thread *threads_look(struct threads *threads, pid_t tid);

/* Any thread. The address that the last look found; it reads nothing. */
uint64_t threads_recall(struct threads *threads, pid_t tid);
