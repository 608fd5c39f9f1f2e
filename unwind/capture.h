/*
 * Copies a thread's stack, and with it the evidence of which code the process had loaded at that
 * moment. When warm, that is one process_vm_readv.
 */
#pragma once

#include <pthread.h>

#include "attach/snapshot.h"
#include "unwind/image.h"
#include "unwind/stack_bounds.h"

enum {
	CAPTURE_MAX_WITNESSES = 6
};

/* Where the fingerprint of a library that dlclose could remove is loaded. */
struct witness {
	uint64_t address;
	uint32_t size;
	uint32_t misses; /* How often it could not be read since it was last needed. */
};

struct witness_list {
	struct witness items[CAPTURE_MAX_WITNESSES]; /* The most recently needed first. */
	size_t count;
};

/* What the walker tells the tracer's thread about one process. */
struct capture_plan {
	pthread_mutex_t lock; /* Guards the next four. Never held over a system call. */
	uint64_t image_key;   /* The image that the next three describe. */
	struct stack_bounds bounds;
	struct witness_list witnesses;
	bool has_started; /* A layout has all that the program needs to start. */

	/* The tracer's own: the image that it saw last. */
	struct image seen;
	unsigned maps_copies_left;
};

void capture_plan_init(struct capture_plan *plan);
void capture_plan_deinit(struct capture_plan *plan);

/* Takes over the areas. Forgets the rest if the image is a new one. */
void capture_plan_set_maps(struct capture_plan *plan, uint64_t image_key, area_list *areas);

/* Has later captures copy this range too, in place of the one needed longest ago. */
void capture_plan_add_witness(struct capture_plan *plan, struct witness witness);

/* The tracer's thread. `stack_limit` is where a runtime says that the stack ends, or 0. */
void capture_thread(struct capture_plan *plan, struct snapshot *snapshot, uint64_t stack_limit);

/* The key of the image that was running; 0 if unknown. It is the start of snapshot->extra. */
uint64_t capture_image_key(const struct snapshot *snapshot);

/*
 * A process that has just started may be gone before the walker can read its maps, so the first
 * few snapshots of a small one carry them. Returns the text, for the caller to free; or NULL.
 */
char *capture_maps(const struct snapshot *snapshot, struct image *image_out);
