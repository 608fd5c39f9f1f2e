/* How far a function's sp lies below its frame pointer, as far as its code tells. */
#pragma once

#include "unwind/cfi.h"

struct frame_shape {
	uint32_t least_bytes;
	bool is_fixed; /* Only arguments for a call can add to that. */
};

/* `elf_address` is in the instruction that has yet to finish. */
struct frame_shape prologue_measure(const struct module *module, struct code_range function,
				    uint64_t elf_address);
