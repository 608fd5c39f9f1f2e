/*
 * Code objects by address. One can be freed at any time, and another put in its place. So a capture
 * copies each until it has proved to last; after that, it counts as having been there at a stop if
 * it was the same both before and after.
 */
#pragma once

#include <pthread.h>

#include "base/map.h"
#include "unwind/runtimes/prefetch.h"
#include "unwind/runtimes/python/chain.h"
#include "unwind/runtimes/python/code.h"

struct code_cache {
	const struct python_binary *binary;
	struct runtime_process *process;

	pthread_mutex_t lock; /* For `lasting`, which is all that a capture uses. */
	struct map lasting;

	struct map entries; /* Emptied when they take more than a few megabytes. */
	size_t size_bytes;
	bool has_seen_reuse;
	struct prefetch prefetch;
	struct buffer scratch;
};

void code_cache_init(struct code_cache *cache, const struct python_binary *binary,
		     struct runtime_process *process);
void code_cache_deinit(struct code_cache *cache);

/* Any thread. Adds to `codes` each code object of these frames that a capture must copy. */
void code_cache_list_new(struct code_cache *cache, const python_frame_list *frames,
			 struct map *codes);

/* Takes in the records that were copied at that time. */
void code_cache_learn(struct code_cache *cache, const void *records, size_t size, int64_t time_ns);

/*
 * Whether each frame's code is known as it was at that time. With `is_held`, the caller will check
 * that the frames outlast this call, so what is there now will do.
 */
bool code_cache_confirm(struct code_cache *cache, const python_frame_list *frames, int64_t time_ns,
			bool is_held);

enum frame_verdict {
	FRAME_NAMED,
	FRAME_INTERNAL, /* Python's own tracebacks leave it out. */
	FRAME_TORN,
};

/* After a confirmation. The strings last until the cache is next changed. */
enum frame_verdict code_cache_name(struct code_cache *cache, const struct python_frame *frame,
				   struct language_frame *named_out);
