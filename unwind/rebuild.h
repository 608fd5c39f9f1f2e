/* Makes an ELF file out of what a process has loaded, for when the file itself cannot be had. */
#pragma once

#include "base/memory.h"

/* A memfd with a copy of the range, such as the vDSO; or -1. */
int rebuild_verbatim(struct memory *memory, uint64_t address, uint64_t size);

/*
 * A memfd with the segments of the ELF file whose header is at `address`; or -1. It has the CFI
 * and the dynamic symbols, and no section headers.
 */
int rebuild_loaded(struct memory *memory, uint64_t address);
