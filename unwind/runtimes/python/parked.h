/* Parked greenlets and asyncio tasks. Nothing is stopped, so each is read twice and compared. */
#pragma once

#include "unwind/runtimes/python/code_cache.h"
#include "unwind/runtimes/python/greenlets.h"

/* `{ 0 }` knows none. */
struct parked_tasks {
	struct asyncio asyncio;
	struct greenlets greenlets;
	struct prefetch prefetch;
	python_frame_list frames, frames_again;
	struct buffer name_again;
	range_list log;
};

struct task_census parked_tasks_find(struct parked_tasks *tasks, struct code_cache *codes,
				     int64_t deadline_ns);
enum task_result parked_tasks_read(struct parked_tasks *tasks, struct code_cache *codes,
				   size_t index, struct runtime_walk *walk);
void parked_tasks_deinit(struct parked_tasks *tasks);
