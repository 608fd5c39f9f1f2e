/* Names for code that has no symbol of its own, found by decoding a jump. */
#pragma once

#include "unwind/symbols/symbol_table.h"

/* These two need a sorted table, and leave it sorted. */

/* Adds a symbol for each PLT entry. */
void stubs_add_plt(struct symbol_table *table, struct elf_file *file);

/* An x86 vDSO function may be one jump to its body. Gives the body the function's name. */
void stubs_add_vdso_bodies(struct symbol_table *table, struct elf_file *file);
