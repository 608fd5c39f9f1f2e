/* On aarch64 a sleeping thread's link register is unknown, and a leaf keeps its caller there. */
#pragma once

#include "unwind/runtimes/go/sites.h"

/*
 * The return address of a leaf that has no frame, given its caller's, which is at sp. That one
 * follows a call of the caller, whose code in turn has the call of the leaf. 0 if there is none.
 */
uint64_t go_callers_infer(struct go_sites *sites, const struct go_site *leaf,
			  uint64_t outer_return);
