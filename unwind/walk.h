/* Walks one snapshot through one layout. It works the same on a saved snapshot. */
#pragma once

#include "unwind/raw_stack.h"
#include "unwind/row_cache.h"
#include "unwind/step.h"

/* What one thread keeps from walk to walk. `{ 0 }` is a new one. */
struct walker {
	struct row_cache rows;
};

void walker_deinit(struct walker *walker);

struct walk {
	struct walker *walker;
	const struct layout *layout;
	const struct snapshot *snapshot;
	struct memory *live; /* For code and tables that do not change; NULL in a replay. */

	/* Set by walk_run(). */
	struct step_context steps;
	bool met_unknown_code; /* A newer layout might lead further. */
};

/* Replaces the frames and the end in `stack`, and leaves its layout alone. */
void walk_run(struct walk *walk, struct raw_stack *stack);
