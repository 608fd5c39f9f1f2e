/* A libdw handle on the sections of a file that give names and lines, all in memory. */
#pragma once

#include <elfutils/libdw.h>
#include <pthread.h>

#include "unwind/symbols/elf_file.h"

/* `{ 0 }` is a closed one. It holds no descriptor. */
struct dwarf_file {
	struct elf_file file;
	Dwarf *dwarf;
	const Elf_Data *line_programs; /* May be NULL. */
	size_t size_bytes;
	Elf_Scn *inflating; /* Belongs to `inflater` until that is joined; NULL without one. */
	pthread_t inflater;
};

bool elf_file_has_dwarf(const struct elf_file *file);

/*
 * Opening has two steps, and either closes the file if it fails. The largest section is inflated
 * on another thread from the first on, so other work between them comes free. The first fails if
 * the sections would take more than `limit_bytes` once decompressed.
 */
bool dwarf_file_open(struct dwarf_file *debug, int fd, size_t limit_bytes, struct error *err);
bool dwarf_file_load(struct dwarf_file *debug, struct error *err);
void dwarf_file_close(struct dwarf_file *debug);
