#include "unwind/row_cache.h"

#include <dwarf.h>

#include "unwind/cfi_row.h"
#include "unwind/code/epilogue.h"
#include "unwind/machine.h"

enum {
	MAX_CACHE_BYTES = 8 << 20,
	ENTRY_CODE_BYTES = 80, /* As far as the calls in an entry point without CFI reach. */
};

static bool fits(Dwarf_Word number)
{
	return (int64_t)number == (int32_t)number;
}

static bool keep_expression(struct row_draft *draft, const Dwarf_Op *operations, size_t count,
			    enum rule_kind kind, struct rule *rule)
{
	if (count > ROW_MAX_OPERATIONS - draft->operation_count)
		return false;
	rule->kind = kind;
	rule->operand = (int32_t)draft->operation_count;
	rule->operation_count = count;
	memcpy(draft->operations + draft->operation_count, operations, count * sizeof(*operations));
	draft->operation_count += count;
	return true;
}

static bool decode_cfa(Dwarf_Frame *frame, struct row_draft *draft)
{
	Dwarf_Op *operations;
	size_t count;

	if (dwarf_frame_cfa(frame, &operations, &count) != 0 || !count)
		return false;
	if (count > 1 || operations->atom != DW_OP_bregx || operations->number >= REGISTERS_MAX ||
	    !fits(operations->number2))
		return keep_expression(draft, operations, count, RULE_EXPRESSION, &draft->cfa);
	draft->cfa = (struct rule){ .kind = RULE_REGISTER,
				    .number = operations->number,
				    .operand = (int32_t)operations->number2 };
	return true;
}

/* "Same value" comes out as the register itself. */
static bool decode_rule(Dwarf_Frame *frame, int number, struct row_draft *draft,
			struct rule *rule_out)
{
	Dwarf_Op space[3], *operations;
	size_t count;

	if (dwarf_frame_register(frame, number, space, &operations, &count) != 0)
		return false;
	*rule_out = (struct rule){ .target = number, .number = number };
	if (!count) {
		rule_out->kind = operations ? RULE_UNDEFINED : RULE_REGISTER;
		return true;
	}

	const Dwarf_Op *last = &operations[count - 1];

	if (count == 1 && last->atom == DW_OP_regx) {
		rule_out->kind = RULE_REGISTER;
		rule_out->number = MIN(last->number, REGISTERS_MAX);
	} else if (count == 2 && operations->atom == DW_OP_call_frame_cfa &&
		   last->atom == DW_OP_plus_uconst && fits(last->number)) {
		rule_out->kind = RULE_AT_CFA;
		rule_out->operand = (int32_t)last->number;
	} else if (last->atom == DW_OP_stack_value) {
		return keep_expression(draft, operations, count - 1, RULE_EXPRESSION, rule_out);
	} else {
		return keep_expression(draft, operations, count, RULE_AT_EXPRESSION, rule_out);
	}
	return true;
}

/*
 * libdw 0.188 says "undefined" of rbx wherever the CFI says nothing, so that cannot be told from
 * "same value". The calling convention decides.
 */
static bool is_default(const struct rule *rule, struct row_draft *draft, const struct arch *arch)
{
	if (rule->kind == RULE_UNDEFINED ||
	    (rule->kind == RULE_REGISTER && rule->number == rule->target))
		return true;
	if (rule->target != arch->stack_pointer || rule->kind != RULE_EXPRESSION ||
	    rule->operation_count != 1 ||
	    draft->operations[rule->operand].atom != DW_OP_call_frame_cfa)
		return false;
	draft->operation_count--;
	return true;
}

static bool decode_frame(Dwarf_Frame *frame, const struct arch *arch, struct row_draft *draft)
{
	bool is_signal;
	int column = dwarf_frame_info(frame, NULL, NULL, &is_signal);
	struct rule rule;

	if (column < 0 || column > REGISTERS_MAX ||
	    !decode_rule(frame, column, draft, &draft->return_address))
		return false;
	if (draft->return_address.kind == RULE_UNDEFINED) {
		draft->flags |= ROW_ROOT;
		return true;
	}
	if (is_signal)
		draft->flags |= ROW_SIGNAL;
	for (int number = 0; number < arch->register_count; number++) {
		if (number == column && !is_signal)
			continue;
		if (!decode_rule(frame, number, draft, &rule))
			return false;
		if (!is_default(&rule, draft, arch))
			draft->rules[draft->rule_count++] = rule;
	}
	return decode_cfa(frame, draft);
}

static void describe_signal_frame(const struct signal_frame *frame, const struct arch *arch,
				  struct row_draft *draft)
{
	draft->flags = ROW_SIGNAL | ROW_TRAMPOLINE;
	draft->cfa = (struct rule){ .kind = RULE_REGISTER, .number = arch->stack_pointer };
	draft->return_address = (struct rule){
		.kind = RULE_AT_CFA,
		.operand = frame->registers_offset + frame->pc_slot * arch->word_bytes,
	};
	for (unsigned number = 0; number < arch->register_count; number++)
		row_draft_add_saved(draft, number, signal_frame_offset(frame, arch, number));
}

/* Returns true if the landmark says all that there is to say. */
static bool describe_landmark(struct module *module, uint64_t elf_pc, bool is_return,
			      struct row_draft *draft)
{
	const struct landmark *mark = machine_find_landmark(module, elf_pc);
	struct code_range function;

	if (!mark)
		return false;
	switch (mark->kind) {
	case LANDMARK_SIGNAL_RETURN:
		describe_signal_frame(mark->signal_frame, module->arch, draft);
		return true;
	case LANDMARK_CONTEXT_START:
		/* Those bytes can also follow a call in an ordinary function. */
		if (!is_return ||
		    (cfi_function(module->cfi, elf_pc, &function) && function.start != elf_pc))
			return false;
		draft->flags = ROW_ROOT | ROW_TRAMPOLINE;
		return true;
	case LANDMARK_THREAD_START:
		draft->flags = ROW_ROOT;
		return true;
	case LANDMARK_AFTER_CLONE:
		draft->flags = is_return ? 0 : ROW_AFTER_CLONE;
		break;
	}
	return false;
}

static bool is_in_entry_function(struct module *module, uint64_t elf_address, bool has_cfi)
{
	struct code_range function;

	if (elf_address - module->entry >= ENTRY_CODE_BYTES)
		return false;
	return !has_cfi || (cfi_function(module->cfi, elf_address, &function) &&
			    function.start == module->entry);
}

static void describe(struct row_cache *cache, const struct region *region, uint64_t elf_pc,
		     bool is_return, struct row_draft *draft)
{
	struct module *module = region->module;

	if (describe_landmark(module, elf_pc, is_return, draft))
		return;

	AUTO(cfi_row_deinit) struct cfi_row row = { 0 };
	Dwarf_Frame *frame = cfi_find_row(module->cfi, elf_pc - is_return, &row) ? row.frame : NULL;

	if (is_in_entry_function(module, elf_pc - is_return, frame))
		draft->flags |= ROW_ENTRY;
	if (frame && decode_frame(frame, module->arch, draft))
		return;
	if (frame || cfi_is_damaged(module->cfi))
		notes_add(
			cache->notes,
			"the unwind tables of %s are damaged, or the file was overwritten; stacks through it may be cut short",
			region->path);
	draft->rule_count = draft->operation_count = 0;
	draft->flags &= ROW_ENTRY | ROW_AFTER_CLONE;
	draft->flags |=
		epilogue_infer_row(module, elf_pc, is_return, draft) ? ROW_INFERRED : ROW_MISSING;
}

const struct row *row_cache_decode(struct row_cache *cache, const struct region *region,
				   uint64_t pc, bool is_return)
{
	struct row_draft draft = { 0 };

	describe(cache, region, pc - region->bias, is_return, &draft);

	size_t rules_bytes = draft.rule_count * sizeof(*draft.rules);
	struct row *row = arena_alloc(&cache->arena, sizeof(*row) + rules_bytes);

	*row = (struct row){ draft.flags, draft.rule_count, draft.cfa, draft.return_address, NULL };
	memcpy(row->rules, draft.rules, rules_bytes);
	for (size_t i = 0; i < draft.rule_count; i++)
		row->flags |= draft.rules[i].kind == RULE_AT_CFA ? 0 : ROW_COMPLEX;
	if (draft.operation_count)
		row->operations = arena_copy(&cache->arena, draft.operations,
					     draft.operation_count * sizeof(*draft.operations));
	map_put_pointer(&cache->rows, code_key(region, 2 * pc - region->bias - is_return), row);
	return row;
}

void row_cache_trim(struct row_cache *cache)
{
	if (cache->arena.size_bytes + cache->rows.capacity * sizeof(struct map_slot) >
	    MAX_CACHE_BYTES)
		row_cache_deinit(cache);
}

void row_cache_deinit(struct row_cache *cache)
{
	map_deinit(&cache->rows);
	arena_deinit(&cache->arena);
}
