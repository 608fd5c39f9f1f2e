/* Which code each entry of a CFI table covers. libdw tells only what one row covers. */
#pragma once

#include "unwind/cfi.h"

struct cfi_section {
	const char *bytes;
	size_t size;
	uint64_t elf_address;
};

typedef VEC(struct code_range) function_list;

/* Lists the functions in order of address. Returns false if it had to stop early. */
bool cfi_index_build(const struct cfi_section *frames, bool eh_frame, const struct arch *arch,
		     function_list *functions);

bool cfi_index_find(const function_list *functions, uint64_t elf_pc,
		    struct code_range *function_out);

/*
 * Whether .eh_frame_hdr holds a whole search table of the usual form. Gives the address of
 * .eh_frame if it names that, with or without a table.
 */
bool cfi_search_table_check(const struct cfi_section *search, const struct arch *arch,
			    uint64_t *frames_address_out);
