/* The namer's part in runtimes: locations for the frames that they named, and hidden plumbing. */
#pragma once

#include "profile/catalog.h"
#include "unwind/raw_stack.h"

/* Caches that point into one catalog. Each is emptied when full. `{ 0 }` is empty. */
struct frame_names {
	struct map locations; /* By a hash of the frames. */
	struct map verdicts;  /* On plumbing, by location. */
	VEC(struct line) lines;
};

/* Names the frame at *index, with those that it is inlined in, and leaves *index at the last. */
const struct location *frame_names_locate(struct frame_names *names, struct catalog *catalog,
					  const struct raw_stack *stack, size_t *index);

/* Whether a native frame with this location is left out. */
bool frame_names_hides(struct frame_names *names, const struct raw_frame *frame,
		       const struct location *location);

/* Leaves it empty and usable. */
void frame_names_deinit(struct frame_names *names);
