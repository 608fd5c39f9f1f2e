/* Walks one snapshot through one layout. It works the same on a saved snapshot. */
#pragma once

#include "unwind/raw_stack.h"
#include "unwind/row_cache.h"
#include "unwind/step.h"

/*
 * What one thread keeps from walk to walk. The keys hold serials, so nothing goes stale; a map is
 * emptied when it passes 65536 entries. `{ 0 }` is a new one.
 */
struct walker {
	struct row_cache rows;
	struct map links;      /* By return address or caller, and callee; see unwind/calls.h. */
	struct map shapes;     /* By address; see unwind/code/prologue.h. */
	struct map site_lists; /* By region and callee: 1 + an index into `sites`. */
	VEC(uint64_t) sites;
};

void walker_deinit(struct walker *walker);

struct walk {
	struct walker *walker;
	const struct layout *layout;
	const struct snapshot *snapshot;
	struct memory *live; /* For tables that do not change, such as the GOT; may be NULL. */
	struct host *host;   /* The process's runtimes; may be NULL. */

	/* Set by walk_run(). */
	struct step_context steps;
	bool met_unknown_code; /* A newer layout might give another result. */
	unsigned nested_searches;
	size_t effort_left; /* Bounds the searching in one walk. */
};

/* Replaces the frames and the end in `stack`, and leaves its layout alone. */
void walk_run(struct walk *walk, struct raw_stack *stack);

/* For a search within walk_run(): appends the frame at `position` and its callers. */
enum walk_end walk_continue(struct walk *walk, struct position *position, struct raw_stack *stack);

/* The region of a frame that goes on at `pc`, or NULL. A trampoline may be a region's first code.
 */
static inline struct region *walk_find_region(const struct walk *walk, uint64_t pc, bool is_return)
{
	return layout_find(walk->layout, pc - is_return) ?: layout_find(walk->layout, pc);
}

/* Many libraries have an entry point that is only the start of their code. */
static inline bool row_is_root(const struct row *row, const struct region *region)
{
	return row->flags & ROW_ROOT || (row->flags & ROW_ENTRY && region->is_program);
}
