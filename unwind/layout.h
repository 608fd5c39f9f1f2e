/*
 * A process's code mappings at one time. A change of mappings makes a new layout, so the fields
 * here never change, and any thread that holds a reference may read them.
 */
#pragma once

#include <sys/types.h>

#include "base/arena.h"
#include "base/memory.h"
#include "unwind/image.h"
#include "unwind/maps.h"
#include "unwind/module.h"

/* An executable mapping. */
struct region {
	uint64_t serial; /* The same in later layouts while the same code is there; never reused. */
	uint64_t start, limit, file_offset;
	const char *path; /* As the target sees it, without " (deleted)"; empty if anonymous. */
	struct module *module; /* NULL for generated code, and where no ELF file could be had. */
	uint64_t bias;	       /* elf_pc = pc - bias. */

	dev_t device;
	uint64_t inode;
	int64_t found_ns;   /* When it was first seen. */
	bool is_original;   /* The image's first layout had it. */
	bool is_program;    /* The main program or its interpreter: its entry point is a root. */
	bool is_permanent;  /* Loaded with the program, or kept by a runtime: it never goes. */
	bool is_verifiable; /* The module's fingerprint is mapped too. */
};

struct layout {
	uint64_t image_serial; /* The same until the process calls exec; never reused. */
	pid_t pid, inner_pid;  /* In sampler's namespace, and in its own. */
	uid_t uid;
	int root_fd; /* The process's root directory, or -1. Open what is in it with root_open(). */
	struct region *executable; /* The main program's first code mapping; may be NULL. */

	VEC(struct region) regions; /* In order of address. */
	struct image image;
	struct arena paths;
	struct pool *pool;
	_Atomic size_t references;
};

/* Where a new layout gets its modules. */
struct module_finder {
	/* A counted reference to the module that is mapped at `entry`, or NULL. */
	struct module *(*find)(struct module_finder *finder, const struct maps_entry *entry);
};

/* An empty layout with one reference, for the caller to describe and then fill. */
struct layout *layout_create(struct pool *pool, const struct image *image);

/* Makes the regions. Those that `earlier` (which may be NULL) has too keep their serials. */
void layout_fill(struct layout *layout, const maps_list *maps, const struct layout *earlier,
		 struct module_finder *finder);

struct layout *layout_hold(struct layout *layout);

/* Accepts NULL. */
void layout_release(struct layout *layout);

/* NULL if there is no code at `address`. */
struct region *layout_find(const struct layout *layout, uint64_t address);

enum presence {
	PRESENCE_UNKNOWN, /* The memory could not be read. */
	PRESENCE_CONFIRMED,
	PRESENCE_REFUTED,
};

/* Whether `memory` shows the module's fingerprint where loading it with `bias` puts that. */
enum presence module_presence(const struct module *module, uint64_t bias, struct memory *memory);

/* What to add to the module's addresses, given one of its code mappings among `maps`. */
bool module_bias(const struct module *module, const maps_list *maps, const struct maps_entry *entry,
		 uint64_t *bias_out);
