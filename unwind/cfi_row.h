/*
 * Has libdw work out one row. It gets a small ELF image that holds only the entry, after a check.
 * Given the file, it would read all debug data to reach .debug_frame, keep every entry that it
 * passes, and allocate gigabytes for an instruction that names a register with a large number.
 */
#pragma once

#include "base/buffer.h"
#include "unwind/cfi_index.h"

/* `{ 0 }` is an empty one. */
struct cfi_row {
	Dwarf_Frame *frame;

	/* What the frame depends on. */
	struct buffer image;
	Elf *elf;
	Dwarf *dwarf;
	Dwarf_CFI *table;
};

/* For the FDE at `offset`. The row is empty before, and needs cfi_row_deinit() even on failure. */
bool cfi_row_decode(struct cfi_row *row, const struct cfi_section *frames, uint64_t offset,
		    uint64_t elf_pc);
void cfi_row_deinit(struct cfi_row *row);
