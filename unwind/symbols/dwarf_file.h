/* A libdw handle on the sections of a file that give names and lines, all in memory. */
#pragma once

#include <elfutils/libdw.h>

#include "unwind/symbols/elf_file.h"

/* `{ 0 }` is a closed one. It holds no descriptor. */
struct dwarf_file {
	struct elf_file file;
	Dwarf *dwarf;
	const Elf_Data *line_programs; /* May be NULL. */
	size_t size_bytes;
};

bool elf_file_has_dwarf(const struct elf_file *file);

/* Fails if the sections would take more than `limit_bytes` once decompressed. */
bool dwarf_file_open(struct dwarf_file *debug, int fd, size_t limit_bytes, struct error *err);
void dwarf_file_close(struct dwarf_file *debug);
