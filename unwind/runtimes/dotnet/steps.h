/* Steps through managed methods and the runtime's stubs. The walker's thread only. */
#pragma once

#include "unwind/runtimes/dotnet/hijack.h"
#include "unwind/runtimes/dotnet/sites.h"

struct clr_stepper {
	struct clr_sites sites;
	struct clr_hijacks hijacks;
	uint64_t module_serial; /* The runtime's own. */
};

enum step_result clr_step(struct clr_stepper *stepper, struct runtime_walk *walk,
			  struct position *position);
