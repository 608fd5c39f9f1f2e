/*
 * Where a process's stacks end, so that a capture copies what is in use and little more. It learns
 * from the maps and from complete walks. `{ 0 }` knows nothing. The caller does the locking.
 */
#pragma once

#include "unwind/maps.h"

enum {
	STACK_MAX_BYTES = 32 << 20
};

struct area {
	uint64_t start, limit;
	bool is_writable;
	bool is_stack; /* The main stack, or a mapping with a guard below it. */
};

/* In order of address, and without overlaps. */
typedef VEC(struct area) area_list;

struct stack_bounds {
	area_list mapped;
	area_list walked;	  /* From the lowest sp seen on a stack to just above its root. */
	uint8_t window_doublings; /* How often a stack in the heap has outgrown its copy. */
	bool has_signal_stacks;
};

struct stack_extent {
	uint64_t limit; /* Copy up to here, or to the first page that cannot be read. */
	bool is_walked; /* A walk has shown that nothing above the limit is needed. */
};

void areas_from_maps(const maps_list *maps, area_list *areas_out);

/* `thread_pointer` may be 0. A sleeping thread is not held up, so it gets more benefit of doubt. */
struct stack_extent stack_bounds_extent(const struct stack_bounds *bounds, uint64_t sp,
					uint64_t thread_pointer, bool asleep);

/* Whether `sp` is in writable memory, according to the maps. */
bool stack_bounds_is_mapped(const struct stack_bounds *bounds, uint64_t sp);

/* A complete walk went from `sp` up to a last frame at `root_sp`. */
void stack_bounds_learn(struct stack_bounds *bounds, uint64_t sp, uint64_t root_sp);

/* A walk went from `sp` up to `last_sp` and found no root, as on many a coroutine's stack. */
void stack_bounds_guess(struct stack_bounds *bounds, uint64_t sp, uint64_t last_sp);

/* A walk from `sp` ran off the end of a copy of `copied_bytes`. */
void stack_bounds_widen(struct stack_bounds *bounds, uint64_t sp, uint64_t copied_bytes);

/* Leaves it knowing nothing. */
void stack_bounds_deinit(struct stack_bounds *bounds);
