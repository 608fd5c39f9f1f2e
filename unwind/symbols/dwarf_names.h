/* The qualified names of functions in DWARF. */
#pragma once

#include <elfutils/libdw.h>

#include "base/arena.h"
#include "base/map.h"
#include "unwind/symbols/demangle.h"
#include "unwind/symbols/effort.h"

struct function_name {
	const char *name;    /* NULL if the debug data gives none. */
	const char *mangled; /* May be NULL. */
};

/* Remembers each name while its Dwarf handle is open. `{ 0 }` is empty. */
struct dwarf_names {
	struct map by_declaration;
	struct arena arena;
	struct demangler demangler;
};

/* `function` is a subprogram or an inlined subroutine. */
struct function_name dwarf_names_get(struct dwarf_names *names, Dwarf_Die *function,
				     struct effort *effort);

size_t dwarf_names_size_bytes(const struct dwarf_names *names);
void dwarf_names_deinit(struct dwarf_names *names);
