/*
 * Finds a frame's caller when its row needs a register that is not known, as happens in a sleeping
 * thread. The stack holds stale frames too, so a candidate must fit the code, and where two
 * accounts of the stack both fit, there is no answer.
 */
#pragma once

#include "unwind/walk.h"

/* `row` is that of the last frame in `stack`. On success the position is the caller's. */
bool search_caller(struct walk *walk, const struct row *row, struct raw_stack *stack,
		   struct position *position);

/*
 * For a frame that nothing describes, such as musl's start-up code, which never returns: succeeds
 * if the next return address on the stack is near, and is in a root.
 */
bool search_root(struct walk *walk, struct position *position);
