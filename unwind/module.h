/*
 * One ELF file, shared by every process and mapping that has its content. The fields here never
 * change, so any thread may read them.
 */
#pragma once

#include <sys/stat.h>

#include "base/arch/arch.h"
#include "base/vec.h"

enum {
	FINGERPRINT_MAX_BYTES = 4096
};

/* The part of a PT_LOAD segment that is in the file. */
struct segment {
	uint64_t elf_address, file_offset, size;
	bool executable;
};

/* Loaded bytes that tell this module from others: the headers and the build id. */
struct fingerprint {
	uint64_t elf_address, hash;
	uint32_t size; /* 0 if it has none. */
};

struct module {
	uint64_t serial; /* Never reused, so it can key a cache. */
	int fd; /* The mapped file itself, or an image of it rebuilt from the target's memory. */
	const char *build_id; /* Lower-case hex; empty if it has none. */
	const struct arch *arch;

	VEC(struct segment) segments; /* At least one. */
	uint64_t entry;
	struct fingerprint fingerprint;
	char *soname;	    /* May be NULL. */
	VEC(char *) needed; /* DT_NEEDED. */
	struct stat status; /* Of `fd`, when it was opened. */
	struct cfi *cfi;
};

/* Takes over `fd`, also when it fails. NULL unless it is an ELF file for a known machine. */
struct module *module_create(int fd, uint64_t serial);
void module_destroy(struct module *module);

/* False once someone has written to the file in place. */
bool module_is_intact(const struct module *module);

/* Reads from the file what is loaded at `elf_address`. Returns how many bytes there were. */
size_t module_read(const struct module *module, uint64_t elf_address, void *bytes_out, size_t size);

/* Any thread. The start of the function that the CFI says holds `elf_pc`. */
bool module_function_start(struct module *module, uint64_t elf_pc, uint64_t *start_out);
