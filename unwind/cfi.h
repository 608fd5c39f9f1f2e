/* A module's .eh_frame and .debug_frame, each read when first needed. Any thread may ask. */
#pragma once

#include <elfutils/libdw.h>

#include "unwind/module.h"

struct cfi_row;

struct code_range {
	uint64_t start, limit;
};

/* Reads nothing yet. The module outlives it. */
struct cfi *cfi_create(const struct module *module);
void cfi_destroy(struct cfi *cfi);

/* See unwind/cfi_row.h for `row_out`. */
bool cfi_find_row(struct cfi *cfi, uint64_t elf_pc, struct cfi_row *row_out);

/* What the entry that covers `elf_pc` covers. */
bool cfi_function(struct cfi *cfi, uint64_t elf_pc, struct code_range *function_out);

/* Whether a table that has been read was cut short or malformed. */
bool cfi_is_damaged(struct cfi *cfi);

/* Reads and never maps: a mapped file that someone truncates would kill us with SIGBUS. */
Elf *cfi_open_elf(int fd);
