/* The newest frame of a run of generated code, which may be half built or half removed. */
#pragma once

#include "unwind/runtimes/hotspot/frames.h"

/* Adds the frame at `position`, and gives its caller, which may be native. */
enum step_result top_step(const struct trail *trail, const struct position *position,
			  struct frame *caller_out);
