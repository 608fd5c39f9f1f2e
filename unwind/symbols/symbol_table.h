/* The functions that one or more symbol tables name, by address. `{ 0 }` is an empty table. */
#pragma once

#include "unwind/symbols/elf_symbols.h"
#include "unwind/symbols/ranges.h"

struct symbol {
	const char *name;  /* As stored: it may be mangled and have suffixes. */
	uint8_t obscurity; /* Of several aliases, the one with the lowest is shown. */
	bool is_stub;	   /* A PLT entry that jumps to the function of this name. */
};

struct symbol_table {
	VEC(struct symbol) symbols;
	range_list functions; /* Their values index `symbols`. */
	range_list labels;    /* Symbols without a size, each up to the end of its section. */
	VEC(char *) name_blocks;
	size_t names_size_bytes;
	bool has_locals; /* Functions that are not exported have symbols too. */
};

/* Adds the file's SHT_SYMTAB or SHT_DYNSYM, with `shift` added to each address. */
void symbol_table_load(struct symbol_table *table, struct elf_file *file, unsigned type,
		       uint64_t shift);

/* Takes over the names, so that those given to symbol_table_add() stay valid. */
void symbol_table_keep_names(struct symbol_table *table, struct elf_symbols *symbols);
void symbol_table_add(struct symbol_table *table, uint64_t start, uint64_t end,
		      struct symbol symbol);

/* Needed between adding and looking up. */
void symbol_table_sort(struct symbol_table *table);

/* The symbol whose size covers the address; or NULL. */
const struct symbol *symbol_table_find(const struct symbol_table *table, uint64_t elf_pc);

/*
 * The symbol without a size, as assembly code has them, to which the address provably belongs; or
 * NULL. `function_start` is from the CFI, or 0.
 */
const struct symbol *symbol_table_find_label(const struct symbol_table *table, uint64_t elf_pc,
					     uint64_t function_start);

size_t symbol_table_size_bytes(const struct symbol_table *table);
void symbol_table_deinit(struct symbol_table *table);
