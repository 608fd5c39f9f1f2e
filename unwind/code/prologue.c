#include "unwind/code/prologue.h"

#include "unwind/code/reader.h"

enum {
	MAX_FUNCTION_BYTES = 256 << 10,
	PROBE_STEP_BYTES = 4096,
};

/* Reads a function from start to end, whatever its branches do. */
struct sweep {
	enum {
		STAGE_BEFORE, /* The frame pointer has yet to be set. */
		STAGE_PROLOGUE,
		STAGE_PROBING,
		STAGE_BODY,
	} stage;
	int64_t prologue_bytes;
	int64_t bytes; /* With what the code has pushed or popped since the last jump or call. */
	bool grows;
};

static void advance(struct sweep *sweep, const struct instruction *instruction)
{
	if (sweep->stage == STAGE_BEFORE) {
		if (instruction->effect == EFFECT_FP_FROM_SP)
			*sweep = (struct sweep){ STAGE_PROLOGUE, instruction->amount,
						 instruction->amount, false };
		return;
	}
	sweep->grows |= instruction->effect == EFFECT_SP_GROWS;
	if (sweep->stage == STAGE_PROLOGUE && instruction->effect == EFFECT_PROBE &&
	    instruction->amount > 0 && instruction->amount % PROBE_STEP_BYTES == 0) {
		sweep->prologue_bytes += instruction->amount;
		sweep->stage = STAGE_PROBING;
	} else if (instruction->flow != FLOW_NEXT) {
		sweep->bytes = sweep->prologue_bytes;
		sweep->stage = sweep->stage == STAGE_PROBING ? STAGE_PROLOGUE : STAGE_BODY;
	} else if (sweep->stage != STAGE_PROBING) {
		if (instruction->effect == EFFECT_SP_FROM_FP)
			sweep->bytes = -(int64_t)instruction->amount;
		sweep->bytes -= instruction->sp_change;
		if (sweep->stage == STAGE_PROLOGUE)
			sweep->prologue_bytes = MAX(sweep->prologue_bytes, sweep->bytes);
	}
}

struct frame_shape prologue_measure(const struct module *module, struct code_range function,
				    uint64_t elf_address)
{
	struct code_reader reader = { .module = module };
	struct instruction instruction;
	struct sweep sweep = { 0 }, there = { 0 };
	uint64_t at = function.start;

	for (; at < function.limit && at - function.start < MAX_FUNCTION_BYTES &&
	       code_read(&reader, at, &instruction);
	     at += instruction.size) {
		if (elf_address - at < instruction.size)
			there = sweep;
		advance(&sweep, &instruction);
	}
	return (struct frame_shape){
		.least_bytes = MIN(MAX(there.bytes, 0), INT32_MAX),
		.is_fixed = there.stage != STAGE_BEFORE && there.stage != STAGE_PROBING &&
			    !sweep.grows && at == function.limit,
	};
}
