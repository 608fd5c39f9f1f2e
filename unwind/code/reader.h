/* Reads a module's instructions from its file. */
#pragma once

#include "unwind/code/instruction.h"
#include "unwind/module.h"

/* Start one as `{ .module = module }`. */
struct code_reader {
	const struct module *module;
	uint64_t start;
	size_t size;
	uint8_t window[1024];
};

bool code_read(struct code_reader *reader, uint64_t elf_address, struct instruction *out);

/* The call that ends at `elf_address`, if that can be a return address. */
bool code_read_call_before(const struct module *module, uint64_t elf_address,
			   struct instruction *out);
