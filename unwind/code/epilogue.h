/* Makes a row for code that has no CFI, by following the code to its return. */
#pragma once

#include "unwind/module.h"
#include "unwind/row.h"

/* `is_return` says that a call ends at `elf_pc`. Adds to a draft that has no rules yet. */
bool epilogue_infer_row(const struct module *module, uint64_t elf_pc, bool is_return,
			struct row_draft *draft);
