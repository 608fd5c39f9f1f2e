/* A libdw handle on the sections of a file that give names and lines, all in memory. */
#pragma once

#include <elfutils/libdw.h>

#include "base/cursor.h"
#include "unwind/symbols/elf_file.h"

/* `{ 0 }` is a closed one. */
struct dwarf_file {
	Dwarf *dwarf;
	uint64_t code_start; /* No function lies below it. */
	struct cursor line_programs, aranges;
	size_t size_bytes;

	Elf *elf;
	char *image;
	size_t image_bytes;
	struct unpacking *unpacking; /* Between the two steps of opening. */
};

bool elf_file_has_dwarf(const struct elf_file *file);

/*
 * Opening has two steps, and either closes `debug` if it fails. `file` must stay open until the
 * second has ended. Another thread unpacks sections from the first on, so other work between them
 * comes free. The first fails if the sections would take more than `limit_bytes`.
 */
bool dwarf_file_open(struct dwarf_file *debug, const struct elf_file *file, size_t limit_bytes,
		     struct error *err);
bool dwarf_file_load(struct dwarf_file *debug, struct error *err);
void dwarf_file_close(struct dwarf_file *debug);
