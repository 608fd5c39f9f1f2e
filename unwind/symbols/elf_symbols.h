/* A file's .symtab or .dynsym, as it is stored. */
#pragma once

#include "unwind/symbols/elf_file.h"

/* `{ 0 }` is an empty one. The tables live as long as the file is open. */
struct elf_symbols {
	Elf_Data *table, *versions;
	size_t count;
	struct buffer names;
};

/*
 * `type` is SHT_SYMTAB or SHT_DYNSYM. The latter is found without section headers too, as in an
 * image read from memory.
 */
bool elf_symbols_load(struct elf_symbols *symbols, struct elf_file *file, unsigned type);
void elf_symbols_deinit(struct elf_symbols *symbols);

/* Returns the name, which may end in "@VERSION"; NULL if there is no such symbol or no name. */
const char *elf_symbols_get(const struct elf_symbols *symbols, size_t index, GElf_Sym *symbol_out);

/* Whether only programs linked against an older version of the library use this symbol. */
bool elf_symbols_is_obsolete(const struct elf_symbols *symbols, size_t index, const char *name);

/* The address in the file of a function or variable that it defines. Any thread. */
bool elf_symbol_address(int fd, const char *name, uint64_t *address_out);
