#include "unwind/code/epilogue.h"

#include "base/map.h"
#include "unwind/code/reader.h"
#include "unwind/machine.h"

enum {
	MAX_INSTRUCTIONS = 4096,
	MAX_FRAME_BYTES = 16 << 20,
	CALL_ALIGNMENT = 16,
};

/* An address on the stack, in terms of the registers at the pc that the row is for. */
struct place {
	enum {
		BASE_NONE,
		BASE_SP,
		BASE_FP
	} base;
	int64_t offset;
};

/* One way through the code. */
struct path {
	uint64_t elf_pc;
	struct place sp, fp;
	struct place sp_in_call;	     /* At the last call on the way. */
	struct place sources[REGISTERS_MAX]; /* Where each register was last loaded from. */
};

struct exploration {
	struct code_reader reader;
	const struct arch *arch;
	VEC(struct path) paths;
	struct map seen;
};

static struct place moved(struct place place, int64_t bytes)
{
	return (struct place){ place.base, place.offset + bytes };
}

static void apply_stack_effects(const struct arch *arch, const struct instruction *instruction,
				struct path *path)
{
	if (instruction->effect == EFFECT_SP_FROM_FP)
		path->sp = moved(path->fp, instruction->amount);
	else if (instruction->effect == EFFECT_FP_FROM_SP)
		path->fp = moved(path->sp, instruction->amount);
	else if (instruction->effect != EFFECT_NONE && instruction->effect != EFFECT_PROBE)
		path->sp.base = BASE_NONE;
	for (int i = 0; i < instruction->load_count; i++) {
		path->sources[instruction->loaded[i]] =
			moved(path->sp, instruction->load_offset + i * arch->word_bytes);
		if (instruction->loaded[i] == arch->frame_pointer)
			path->fp.base = BASE_NONE;
	}
	path->sp.offset += instruction->sp_change;
}

/* What lies below the first sp has yet to be saved, so its register still holds it. */
static bool is_saved_already(struct place source, struct place cfa)
{
	return source.base == cfa.base && source.offset < cfa.offset &&
	       cfa.offset - source.offset < MAX_FRAME_BYTES &&
	       (source.base == BASE_FP || source.offset >= 0);
}

/*
 * A path that goes on after a call that never returns falls into the next function, and comes to
 * a return with the stack as it was in the call. A function that makes calls has a frame.
 */
static bool is_plausible(const struct arch *arch, const struct path *path, struct place cfa)
{
	int64_t frame_bytes = cfa.offset - path->sp_in_call.offset;

	if (cfa.base == BASE_NONE || path->sp.offset < 0 || cfa.offset > MAX_FRAME_BYTES)
		return false;
	if (path->sp_in_call.base != cfa.base)
		return true;
	return frame_bytes > arch->word_bytes &&
	       (arch->word_bytes == 4 || frame_bytes % CALL_ALIGNMENT == 0);
}

static bool make_row(const struct arch *arch, const struct path *path, struct row_draft *draft)
{
	bool pushes = arch->link_register < 0;
	uint8_t link = arch->link_register;
	struct place cfa = moved(path->sp, pushes ? arch->word_bytes : 0);
	struct place source = pushes ? path->sp : path->sources[link];

	if (!is_plausible(arch, path, cfa))
		return false;
	draft->cfa = (struct rule){
		.kind = RULE_REGISTER,
		.number = cfa.base == BASE_SP ? arch->stack_pointer : arch->frame_pointer,
		.operand = (int32_t)cfa.offset,
	};
	if (is_saved_already(source, cfa))
		draft->return_address =
			(struct rule){ .kind = RULE_AT_CFA,
				       .operand = (int32_t)(source.offset - cfa.offset) };
	else
		draft->return_address = (struct rule){ .kind = RULE_REGISTER, .number = link };
	for (unsigned number = 0; number < arch->register_count; number++) {
		if (machine_for(arch)->preserved >> number & 1 &&
		    is_saved_already(path->sources[number], cfa))
			row_draft_add_saved(draft, number,
					    (int32_t)(path->sources[number].offset - cfa.offset));
	}
	return true;
}

/* Follows a path until it returns, which is success, or makes a call, or ends. */
static bool follow(struct exploration *exploration, struct path *path)
{
	struct instruction instruction;

	while (exploration->seen.count < MAX_INSTRUCTIONS &&
	       !map_get(&exploration->seen, path->elf_pc) &&
	       code_read(&exploration->reader, path->elf_pc, &instruction)) {
		map_put(&exploration->seen, path->elf_pc, true);
		apply_stack_effects(exploration->arch, &instruction, path);
		path->elf_pc += instruction.size;
		switch (instruction.flow) {
		case FLOW_NEXT:
			break;
		case FLOW_BRANCH:
			vec_push(&exploration->paths, *path);
			vec_last(&exploration->paths).elf_pc = instruction.target;
			break;
		case FLOW_CALL:
			/* It may not return, so the other ways come first. */
			path->sp_in_call = path->sp;
			vec_push(&exploration->paths, *path);
			return false;
		case FLOW_JUMP:
			if (!instruction.target)
				return instruction.is_tail_call;
			path->elf_pc = instruction.target;
			break;
		case FLOW_RETURN:
		case FLOW_TRAP:
			return instruction.flow == FLOW_RETURN;
		}
	}
	return false;
}

bool epilogue_infer_row(const struct module *module, uint64_t elf_pc, bool is_return,
			struct row_draft *draft)
{
	struct exploration exploration = { .reader.module = module, .arch = module->arch };
	bool found = false;

	vec_push(&exploration.paths,
		 (struct path){ .elf_pc = elf_pc,
				.sp.base = BASE_SP,
				.fp.base = BASE_FP,
				.sp_in_call.base = is_return ? BASE_SP : BASE_NONE });
	for (size_t i = 0; i < exploration.paths.count && !found; i++) {
		struct path path = exploration.paths.items[i];

		found = follow(&exploration, &path) && make_row(module->arch, &path, draft);
	}
	vec_deinit(&exploration.paths);
	map_deinit(&exploration.seen);
	return found;
}
