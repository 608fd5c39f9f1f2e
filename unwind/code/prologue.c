#include "unwind/code/prologue.h"

#include "unwind/code/reader.h"

enum {
	MAX_FUNCTION_BYTES = 256 << 10
};

enum stage {
	STAGE_BEFORE, /* The frame pointer has yet to be set. */
	STAGE_PROLOGUE,
	STAGE_PROBING,
	STAGE_BODY,
};

static enum stage advance(enum stage stage, const struct instruction *instruction, int64_t *bytes)
{
	if (stage == STAGE_BEFORE && instruction->effect == EFFECT_FP_FROM_SP) {
		*bytes = instruction->amount;
		return STAGE_PROLOGUE;
	}
	if (stage == STAGE_PROBING)
		return instruction->flow == FLOW_NEXT ? STAGE_PROBING : STAGE_PROLOGUE;
	if (stage != STAGE_PROLOGUE)
		return stage;
	if (instruction->effect == EFFECT_PROBE && instruction->amount > 0 &&
	    instruction->amount % 4096 == 0) {
		*bytes += instruction->amount;
		return STAGE_PROBING;
	}
	if (instruction->flow != FLOW_NEXT || instruction->sp_change > 0)
		return STAGE_BODY;
	*bytes -= instruction->sp_change;
	return STAGE_PROLOGUE;
}

struct frame_shape prologue_measure(const struct module *module, struct code_range function)
{
	struct code_reader reader = { .module = module };
	struct instruction instruction;
	enum stage stage = STAGE_BEFORE;
	uint64_t at = function.start;
	int64_t bytes = 0;
	bool grows = false;

	for (; at < function.limit && at - function.start < MAX_FUNCTION_BYTES &&
	       code_read(&reader, at, &instruction);
	     at += instruction.size) {
		grows |= stage != STAGE_BEFORE && instruction.effect == EFFECT_SP_GROWS;
		stage = advance(stage, &instruction, &bytes);
	}
	return (struct frame_shape){ MIN(MAX(bytes, 0), INT32_MAX),
				     stage != STAGE_BEFORE && !grows && at == function.limit };
}
