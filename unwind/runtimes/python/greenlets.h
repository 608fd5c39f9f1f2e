/* Finds greenlets, which nothing lists, and reads the frames of those that are switched out. */
#pragma once

#include "unwind/runtimes/python/heap_search.h"

/* `{ 0 }` knows nothing. */
struct greenlets {
	struct import module;
	address_list types; /* The class `greenlet` and all below it, in order. */
	int64_t types_expire_ns;
	bool is_inline;	     /* In greenlet 1 the state is in the object, and not behind it. */
	uint64_t top_offset; /* Of the newest frame in that state; 0 until it has been seen. */
	struct heap_search search;
};

/* Returns false until the first search is complete. */
bool greenlets_find(struct greenlets *greenlets, struct reader *reader, pid_t tid,
		    int64_t deadline_ns);
size_t greenlets_count(const struct greenlets *greenlets);

/* Appends the frames, the innermost first, and a name for the greenlet. */
enum task_result greenlets_read(struct greenlets *greenlets, struct reader *reader, size_t index,
				python_frame_list *frames, struct buffer *name);

void greenlets_deinit(struct greenlets *greenlets);
