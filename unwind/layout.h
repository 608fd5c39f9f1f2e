/*
 * A process's code mappings at one time. A change of mappings makes a new layout, so the fields
 * here never change, and any thread that holds a reference may read them.
 */
#pragma once

#include <sys/types.h>

#include "unwind/module.h"

/* An executable mapping. */
struct region {
	uint64_t serial; /* The same in later layouts while the same code is there; never reused. */
	uint64_t start, limit, file_offset;
	const char *path; /* As the target sees it, without " (deleted)"; empty if anonymous. */
	struct module *module; /* NULL for generated code, and where no ELF file could be had. */
	uint64_t bias;	       /* elf_pc = pc - bias. */
};

struct layout {
	uint64_t image_serial; /* The same until the process calls exec; never reused. */
	pid_t pid, inner_pid;  /* In sampler's namespace, and in its own. */
	uid_t uid;
	int root_fd; /* The process's root directory, or -1. Open what is in it with root_open(). */
	struct region *executable; /* The main program's first code mapping; may be NULL. */
};
