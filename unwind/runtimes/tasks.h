/*
 * Samples parked tasks from live memory, on the walker's thread. It stops nothing. All processes
 * share one budget: where there are many tasks, a few picked at random stand for the rest.
 */
#pragma once

#include "unwind/unwinder.h"

/* The time that one task's stack stands for. */
struct task_weight {
	int64_t start_ns; /* CLOCK_MONOTONIC. */
	int64_t ticks, wall_ns;
	bool is_scaled; /* It stands for other tasks too, so it is no piece of a timeline. */
};

struct task_outlet {
	/* It takes over the stack, whose `owner` is the task's label. */
	void (*take)(void *context, void *process, struct raw_stack *stack,
		     struct task_weight weight);
	void *context;
};

/* With `once`, every task of a process is read one time, when the process is removed. */
struct task_sampler *task_sampler_create(int64_t period_ns, bool once, struct task_outlet outlet);

/* Accepts NULL, as do those below. */
void task_sampler_destroy(struct task_sampler *sampler);

/* `process` is handed to the outlet. */
void task_sampler_add(struct task_sampler *sampler, struct space *space, void *process);

/* Before the space is destroyed. It need not have been added. */
void task_sampler_remove(struct task_sampler *sampler, struct space *space);

/* Does a few milliseconds of work if any is due. Returns when to call again; 0 for never. */
int64_t task_sampler_run(struct task_sampler *sampler);
