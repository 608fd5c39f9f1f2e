/* Walks Go frames by the runtime's table, and crosses between a thread's stacks. */
#pragma once

#include "unwind/runtimes/go/sites.h"
#include "unwind/runtimes/go/threads.h"

#define FRAME_MISSING_C "[missing C frames]"

/* See step() and resume() in struct runtime. */
enum step_result go_step(struct go_sites *sites, const struct go_layout *layout,
			 struct runtime_walk *walk, struct position *position);
bool go_resume(struct go_sites *sites, struct runtime_walk *walk, struct position *position);
