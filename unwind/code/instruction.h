/* What an instruction does to control flow and to the stack. Nothing else about it is decoded. */
#pragma once

#include <stddef.h>

#include "base/arch/arch.h"

enum {
	INSTRUCTION_MAX_BYTES = 16
};

enum flow {
	FLOW_NEXT,
	FLOW_CALL,
	FLOW_JUMP,
	FLOW_BRANCH, /* A jump that may not be taken. */
	FLOW_RETURN,
	FLOW_TRAP,
};

enum frame_effect {
	EFFECT_NONE,
	EFFECT_SP_FROM_FP, /* sp = fp + amount. */
	EFFECT_FP_FROM_SP, /* fp = sp + amount. */
	EFFECT_SP_GROWS,   /* By an amount that is known only at run time. */
	EFFECT_SP_LOST,
	EFFECT_PROBE, /* The loop that follows lowers sp by `amount`, a page at a time. */
};

struct instruction {
	uint8_t size;
	enum flow flow;
	uint64_t target; /* Of a direct call, jump or branch; else 0. */
	uint64_t slot; /* Where an indirect one reads its target, if that place is fixed; else 0. */

	bool is_tail_call; /* An indirect jump that leaves the function, unlike that of a switch. */

	/* These happen in this order. */
	enum frame_effect effect;
	int32_t amount;
	uint8_t load_count;
	uint8_t loaded[2]; /* By DWARF number, from adjacent words at sp + load_offset. */
	int32_t load_offset;
	int32_t sp_change;
};

/* They fail on bytes that are no instruction. `address` is that of the first byte. */
bool x86_decode(const uint8_t *bytes, size_t size, uint64_t address, bool is_64_bit,
		struct instruction *out);
bool aarch64_decode(const uint8_t *bytes, size_t size, uint64_t address, struct instruction *out);
