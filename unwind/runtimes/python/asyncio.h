/* Finds asyncio's tasks where asyncio itself lists them, and follows what each awaits. */
#pragma once

#include "unwind/runtimes/python/chain.h"
#include "unwind/runtimes/python/threads.h"

typedef VEC(uint64_t) address_list;

/* `{ 0 }` knows nothing. */
struct asyncio {
	struct import tasks_module;
	uint64_t weak_set;	 /* The set behind asyncio's WeakSet. */
	uint64_t set_module;	 /* The module in which that was found. */
	address_list references; /* Weak ones, from that set. */

	/* From 3.14 on, the tasks that are written in C are on lists instead. */
	uint64_t searched_layout;
	uint64_t node_offset, interpreter_list, thread_list;
	address_list listed;

	uint64_t task_type, coroutine_offset; /* Of the last task that was written in C. */
};

/* Returns false if a list changed while it was read, so that some tasks may be missing. */
bool asyncio_find(struct asyncio *asyncio, struct reader *reader, const struct layout *layout);
size_t asyncio_count(const struct asyncio *asyncio);

/* Appends the frames, the innermost first, and the task's name. */
enum task_result asyncio_read(struct asyncio *asyncio, struct reader *reader, size_t index,
			      python_frame_list *frames, struct buffer *name);

void asyncio_deinit(struct asyncio *asyncio);
