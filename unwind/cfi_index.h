/* The entries of a CFI table, by the code that each covers. */
#pragma once

#include "base/cursor.h"
#include "unwind/cfi.h"

struct cfi_section {
	const char *bytes;
	size_t size;
	uint64_t elf_address;
	bool is_eh_frame;
	const struct arch *arch;
};

struct cfi_index_entry {
	uint64_t start;
	uint32_t size;
	uint32_t offset; /* Of its FDE in the section. */
};

typedef VEC(struct cfi_index_entry) cfi_index;

/* Returns false if it had to stop early. */
bool cfi_index_build(const struct cfi_section *frames, cfi_index *index);

/* NULL if no entry covers `elf_pc`. */
const struct cfi_index_entry *cfi_index_find(const cfi_index *index, uint64_t elf_pc);

/* Reads the CIE or FDE at `offset`. Returns its size: 0 at the end, and -1 if it is malformed. */
ssize_t cfi_section_entry(const struct cfi_section *frames, uint64_t offset,
			  Dwarf_CFI_Entry *entry_out);

/* An FDE's instructions, and the code that it covers. The cursor has failed if it is malformed. */
struct cursor cfi_section_read_fde(const struct cfi_section *frames, const Dwarf_CIE *cie,
				   const Dwarf_FDE *fde, struct code_range *range_out);

/* Where the start of .eh_frame_hdr says that .eh_frame is; 0 if it does not. */
uint64_t cfi_section_find_frames(const struct cfi_section *header);
