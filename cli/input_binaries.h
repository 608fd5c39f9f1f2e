/* Finds the ELF file behind a mapping of a profile that has only addresses. */
#pragma once

#include "cli/options.h"
#include "unwind/symbols/symbolizer.h"

struct binary {
	char *path;
	struct module *module;	       /* NULL if it cannot be used, for the reason in `problem`. */
	struct symbolizer *symbolizer; /* NULL until it is needed. */
	char *problem;
	bool was_given, was_used;
};

struct binaries {
	struct debug_search search;
	VEC(struct binary *) all; /* Those of --binary come first. */
	struct map by_path;
};

/* Fails if a file of --binary cannot be read. Call binaries_deinit() whatever the result. */
bool binaries_init(struct binaries *binaries, const struct options *options, struct notes *notes,
		   struct error *err);
void binaries_deinit(struct binaries *binaries);

/*
 * The file to name a mapping's addresses from, with its symbolizer; or NULL, with the reason and
 * the remedy. `mapping` is NULL for addresses outside all mappings.
 */
struct binary *binaries_find(struct binaries *binaries, const struct mapping *mapping,
			     bool is_program, bool only_given, struct error *err);

/* Fails if the address is not in the file's code. */
bool binary_elf_pc(const struct binary *binary, const struct location *location,
		   uint64_t *elf_pc_out);
