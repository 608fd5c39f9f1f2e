/*
 * To catch a thread for a collection, the runtime swaps a return address on its stack for that of
 * a trampoline, which later pushes the real one. These read native code to tell both states.
 */
#pragma once

#include "base/map.h"
#include "unwind/layout.h"
#include "unwind/runtimes/dotnet/records.h"

/* What was found, by region and pc. Each is emptied when full. `{ 0 }` is empty. */
struct clr_hijacks {
	struct map call_sites, depths;
};

/* Whether `pc`, in a region that has a module, can be a return address. The trampoline cannot. */
bool clr_follows_call(struct clr_hijacks *hijacks, const struct region *region, uint64_t pc);

/* False unless `pc`, in the runtime's module, is in the trampoline, whose CFI is off by a word. */
bool clr_trampoline_rule(struct clr_hijacks *hijacks, const struct region *region, uint64_t pc,
			 struct clr_rule *rule_out);

void clr_hijacks_deinit(struct clr_hijacks *hijacks);
