/*
 * Names the code of one ELF file from its symbols and debug data, wherever they are kept. It knows
 * nothing of processes. It holds no descriptor, and is for one thread at a time.
 */
#pragma once

#include "profile/catalog.h"
#include "unwind/module.h"
#include "unwind/symbols/debug_search.h"

#define SYMBOLIZER_DEBUG_MAX_BYTES ((size_t)2 << 30)

struct symbolizer_source {
	int fd;		  /* Needed only during symbolizer_open(), like the rest. */
	const char *path; /* Leads to debug files, and names code that has no symbol. */
	int root_fd;	  /* The directory in which `path` is absolute; -1 for the host's root. */
	size_t memory_in_use; /* By other symbolizers; it counts against the limit above. */
};

typedef VEC(struct line) line_list;

/*
 * Reads the symbol tables, and finds and loads the debug data; this may take seconds. Fails only
 * if the file is not ELF. Lesser trouble costs names and adds a note. `search` outlives it.
 */
struct symbolizer *symbolizer_open(const struct debug_search *search,
				   const struct symbolizer_source *source, struct error *err);
void symbolizer_destroy(struct symbolizer *symbolizer);

/*
 * Replaces `lines` with at least one, ready for catalog_location(). For a caller's frame, pass the
 * return address - 1. Returns false if no symbol covers the address: the name is then
 * `libfoo.so+0x1a40`, at the start of the function if `cfi` knows it. `cfi` may be NULL.
 */
bool symbolizer_name(struct symbolizer *symbolizer, uint64_t elf_pc, struct module *cfi,
		     struct catalog *catalog, line_list *lines);

/* Fails if no executable segment holds the offset. */
bool symbolizer_elf_pc(const struct symbolizer *symbolizer, uint64_t file_offset,
		       uint64_t *elf_pc_out);

/* Lower-case hex; empty if the file has none. */
const char *symbolizer_build_id(const struct symbolizer *symbolizer);

/* Whether only exported functions have symbols. */
bool symbolizer_is_stripped(const struct symbolizer *symbolizer);

/* Whether opening it again may give more, once a download has arrived. */
bool symbolizer_awaits_download(const struct symbolizer *symbolizer);

size_t symbolizer_size_bytes(const struct symbolizer *symbolizer);

/* The function `libfoo.so+0x1a40`. */
const struct function *function_at_offset(struct catalog *catalog, const char *path,
					  uint64_t offset);
