/*
 * One ELF file, shared by every process and mapping that has its content. The fields here never
 * change, so any thread may read them.
 */
#pragma once

#include "base/arch/arch.h"

struct module {
	uint64_t serial; /* Never reused, so it can key a cache. */
	int fd; /* The mapped file itself, or an image of it rebuilt from the target's memory. */
	const char *build_id; /* Lower-case hex; empty if it has none. */
	const struct arch *arch;
};

/* Any thread. The start of the function that the CFI says holds `elf_pc`. */
bool module_function_start(struct module *module, uint64_t elf_pc, uint64_t *start_out);
