#include "unwind/runtimes/go/callers.h"

enum {
	INSTRUCTION_BYTES = 4,
	OPCODE_BL = 0x25,
	MAX_INSTRUCTIONS = 4096,
};

/* 0 unless it is a direct call. */
static uint64_t call_target(uint32_t instruction, uint64_t address)
{
	int64_t words = (int32_t)(instruction << 6) >> 6;

	return instruction >> 26 == OPCODE_BL ? address + words * INSTRUCTION_BYTES : 0;
}

uint64_t go_callers_infer(struct go_sites *sites, const struct go_site *leaf, uint64_t outer_return)
{
	struct memory *memory = sites->table.memory;
	uint64_t call = outer_return - INSTRUCTION_BYTES;
	uint32_t code[MAX_INSTRUCTIONS];
	struct go_function caller;

	if (!memory_read(memory, call, code, INSTRUCTION_BYTES) ||
	    !go_table_find(&sites->table, call_target(code[0], call), &caller))
		return 0;

	size_t size = memory->read(memory, caller.entry, code,
				   MIN(caller.limit - caller.entry, sizeof(code)));

	for (size_t at = 0; at + INSTRUCTION_BYTES <= size; at += INSTRUCTION_BYTES) {
		if (call_target(code[at / INSTRUCTION_BYTES], caller.entry + at) ==
		    leaf->function.entry)
			return caller.entry + at + INSTRUCTION_BYTES;
	}
	return 0;
}
