#include "unwind/step.h"

#include "unwind/snapshot_memory.h"

const struct rule *row_rule_for(const struct row *row, unsigned number)
{
	for (size_t i = 0; i < row->rule_count; i++) {
		if (row->rules[i].target == number)
			return &row->rules[i];
	}
	return NULL;
}

static enum outcome load(const struct snapshot *snapshot, uint64_t address, uint64_t *value_out)
{
	return snapshot_read_word(snapshot, address, value_out) ? OUTCOME_OK : OUTCOME_UNREADABLE;
}

static inline enum outcome apply(const struct row *row, const struct rule *rule,
				 const struct expression_context *frame, uint64_t *value_out)
{
	if (rule->kind == RULE_AT_CFA)
		return load(frame->snapshot, frame->cfa + rule->operand, value_out);
	if (rule->kind == RULE_REGISTER) {
		if (!registers_has(frame->registers, rule->number))
			return OUTCOME_UNKNOWN_REGISTER;
		*value_out = frame->registers->values[rule->number] + rule->operand;
		return OUTCOME_OK;
	}
	if (rule->kind == RULE_UNDEFINED)
		return OUTCOME_INVALID;

	enum outcome outcome = expression_evaluate(row->operations + rule->operand,
						   rule->operation_count, frame, value_out);

	if (outcome || rule->kind == RULE_EXPRESSION)
		return outcome;
	return load(frame->snapshot, *value_out, value_out);
}

/* The frame pointer points at the slot where this frame saved the one before. */
static enum outcome find_cfa_without_sp(const struct row *row,
					const struct expression_context *frame, uint64_t *cfa_out)
{
	unsigned number = frame->snapshot->arch->frame_pointer;
	const struct rule *saved = row_rule_for(row, number);

	if (!saved || saved->kind != RULE_AT_CFA || !registers_has(frame->registers, number))
		return OUTCOME_INVALID;
	*cfa_out = frame->registers->values[number] - saved->operand;
	return OUTCOME_OK;
}

enum outcome step_by_row(const struct step_context *context, const struct row *row, uint64_t bias,
			 struct position *position)
{
	const struct snapshot *snapshot = context->snapshot;
	struct registers *registers = &position->registers, before;
	struct expression_context frame = { snapshot, registers, 0, bias };
	unsigned sp = snapshot->arch->stack_pointer;
	uint64_t cfa, pc, value;
	enum outcome outcome;

	if (position->sp_is_estimate && row->cfa.kind == RULE_REGISTER && row->cfa.number == sp)
		outcome = find_cfa_without_sp(row, &frame, &cfa);
	else
		outcome = apply(row, &row->cfa, &frame, &cfa);
	if (outcome)
		return outcome;
	frame.cfa = cfa;
	outcome = apply(row, &row->return_address, &frame, &pc);
	if (outcome)
		return outcome;
	if (row->flags & ROW_COMPLEX) {
		before = *registers;
		frame.registers = &before;
	}

	uint32_t known = (registers->known & context->preserved) | UINT32_C(1) << sp;

	registers->values[sp] = cfa;
	for (const struct rule *rule = row->rules; rule < row->rules + row->rule_count; rule++) {
		if (apply(row, rule, &frame, &value) == OUTCOME_OK) {
			registers->values[rule->target] = value;
			known |= UINT32_C(1) << rule->target;
		} else {
			known &= ~(UINT32_C(1) << rule->target);
		}
	}
	registers->known = known;
	registers->pc = pc & ~snapshot->signature_mask;
	position->is_return = !(row->flags & ROW_SIGNAL);
	position->sp_is_estimate = false;
	return OUTCOME_OK;
}

enum outcome step_by_frame_pointer(const struct step_context *context, struct position *position)
{
	const struct snapshot *snapshot = context->snapshot;
	const struct arch *arch = snapshot->arch;
	struct registers *registers = &position->registers;
	uint64_t outer_record, pc;

	if (!registers_has(registers, arch->frame_pointer))
		return OUTCOME_UNKNOWN_REGISTER;

	uint64_t record = registers->values[arch->frame_pointer];

	if (record < position_sp(position, arch) || record % arch->word_bytes)
		return OUTCOME_INVALID;
	if (load(snapshot, record, &outer_record) || load(snapshot, record + arch->word_bytes, &pc))
		return OUTCOME_UNREADABLE;
	/* The frame may have saved and changed any other register. */
	registers->known = 0;
	registers->pc = pc & ~snapshot->signature_mask;
	registers_set(registers, arch->frame_pointer, outer_record);
	registers_set(registers, arch->stack_pointer, record + 2 * arch->word_bytes);
	position->is_return = true;
	position->sp_is_estimate = arch->link_register >= 0;
	return OUTCOME_OK;
}
