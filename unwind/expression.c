#include "unwind/expression.h"

#include <dwarf.h>

#include "unwind/snapshot_memory.h"

enum {
	MAX_DEPTH = 32,
	MAX_STEPS = 1024,
	BRANCH_BYTES = 3,
};

struct evaluation {
	const struct expression_context *context;
	uint64_t stack[MAX_DEPTH];
	size_t depth;
	enum outcome outcome; /* The first failure. */
};

static uint64_t fail(struct evaluation *state, enum outcome outcome)
{
	state->outcome = state->outcome ?: outcome;
	return 0;
}

static bool is_narrow(const struct evaluation *state)
{
	return state->context->snapshot->arch->word_bytes == 4;
}

static void push(struct evaluation *state, uint64_t value)
{
	if (state->depth == MAX_DEPTH)
		fail(state, OUTCOME_INVALID);
	else
		state->stack[state->depth++] = is_narrow(state) ? (uint32_t)value : value;
}

static uint64_t pop(struct evaluation *state)
{
	return state->depth ? state->stack[--state->depth] : fail(state, OUTCOME_INVALID);
}

static uint64_t peek(struct evaluation *state, uint64_t below_top)
{
	return below_top < state->depth ? state->stack[state->depth - 1 - below_top]
					: fail(state, OUTCOME_INVALID);
}

static int64_t to_signed(const struct evaluation *state, uint64_t value)
{
	return is_narrow(state) ? (int32_t)value : (int64_t)value;
}

static uint64_t read_register(struct evaluation *state, uint64_t number)
{
	const struct registers *registers = state->context->registers;

	/* On each architecture the pc follows the general registers. A PLT's rule uses it. */
	if (number == state->context->snapshot->arch->register_count)
		return registers->pc;
	if (number >= REGISTERS_MAX || !registers_has(registers, number))
		return fail(state, OUTCOME_UNKNOWN_REGISTER);
	return registers->values[number];
}

static uint64_t load(struct evaluation *state, uint64_t address, uint64_t size)
{
	struct snapshot_memory copy = snapshot_memory_of(state->context->snapshot);
	uint64_t value = 0;

	if (size > sizeof(value))
		return fail(state, OUTCOME_INVALID);
	if (!memory_read(&copy.memory, address, &value, size))
		return fail(state, OUTCOME_UNREADABLE);
	return value;
}

static uint64_t combine(struct evaluation *state, unsigned atom)
{
	uint64_t b = pop(state), a = pop(state);
	int64_t signed_a = to_signed(state, a), signed_b = to_signed(state, b);

	switch (atom) {
	case DW_OP_and:
		return a & b;
	case DW_OP_or:
		return a | b;
	case DW_OP_xor:
		return a ^ b;
	case DW_OP_plus:
		return a + b;
	case DW_OP_minus:
		return a - b;
	case DW_OP_mul:
		return a * b;
	case DW_OP_div:
		if (!b)
			return fail(state, OUTCOME_INVALID);
		return signed_b == -1 ? -a : (uint64_t)(signed_a / signed_b);
	case DW_OP_mod:
		return b ? a % b : fail(state, OUTCOME_INVALID);
	case DW_OP_shl:
		return b < 64 ? a << b : 0;
	case DW_OP_shr:
		return b < 64 ? a >> b : 0;
	case DW_OP_shra:
		return signed_a >> MIN(b, 63);
	case DW_OP_eq:
		return a == b;
	case DW_OP_ne:
		return a != b;
	case DW_OP_lt:
		return signed_a < signed_b;
	case DW_OP_le:
		return signed_a <= signed_b;
	case DW_OP_gt:
		return signed_a > signed_b;
	case DW_OP_ge:
		return signed_a >= signed_b;
	default:
		return fail(state, OUTCOME_INVALID);
	}
}

/* What an operation pushes. */
static uint64_t compute(struct evaluation *state, const Dwarf_Op *operation)
{
	uint64_t value;

	switch (operation->atom) {
	case DW_OP_lit0 ... DW_OP_lit31:
		return operation->atom - DW_OP_lit0;
	case DW_OP_const1u ... DW_OP_consts:
		return operation->number;
	case DW_OP_addr:
		return operation->number + state->context->bias;
	case DW_OP_breg0 ... DW_OP_breg31:
		return read_register(state, operation->atom - DW_OP_breg0) + operation->number;
	case DW_OP_bregx:
		return read_register(state, operation->number) + operation->number2;
	case DW_OP_call_frame_cfa:
		return state->context->cfa;
	case DW_OP_dup:
		return peek(state, 0);
	case DW_OP_over:
		return peek(state, 1);
	case DW_OP_pick:
		return peek(state, operation->number);
	case DW_OP_deref:
		return load(state, pop(state), state->context->snapshot->arch->word_bytes);
	case DW_OP_deref_size:
		return load(state, pop(state), operation->number);
	case DW_OP_plus_uconst:
		return pop(state) + operation->number;
	case DW_OP_neg:
		return -pop(state);
	case DW_OP_not:
		return ~pop(state);
	case DW_OP_abs:
		value = pop(state);
		return to_signed(state, value) < 0 ? -value : value;
	default:
		return combine(state, operation->atom);
	}
}

/* Moves the top entry below the next `count` - 1. */
static void rotate(struct evaluation *state, size_t count)
{
	uint64_t top = peek(state, 0);

	peek(state, count - 1);
	if (state->outcome)
		return;

	uint64_t *lowest = &state->stack[state->depth - count];

	memmove(lowest + 1, lowest, (count - 1) * sizeof(top));
	*lowest = top;
}

/* The index of a branch's target; `count` if that is past the last operation. */
static size_t branch_target(const Dwarf_Op *operations, size_t count, const Dwarf_Op *branch)
{
	uint64_t offset = branch->offset + BRANCH_BYTES + (int16_t)branch->number;
	size_t index = 0;

	while (index < count && operations[index].offset != offset)
		index++;
	return index;
}

enum outcome expression_evaluate(const Dwarf_Op *operations, size_t count,
				 const struct expression_context *context, uint64_t *value_out)
{
	struct evaluation state = { .context = context };

	for (size_t next = 0, steps = 0; next < count && !state.outcome; steps++) {
		const Dwarf_Op *operation = &operations[next++];

		if (steps == MAX_STEPS)
			return OUTCOME_INVALID;
		if (operation->atom == DW_OP_skip || operation->atom == DW_OP_bra) {
			if (operation->atom == DW_OP_skip || pop(&state))
				next = branch_target(operations, count, operation);
		} else if (operation->atom == DW_OP_swap || operation->atom == DW_OP_rot) {
			rotate(&state, operation->atom == DW_OP_swap ? 2 : 3);
		} else if (operation->atom == DW_OP_drop) {
			pop(&state);
		} else if (operation->atom != DW_OP_nop) {
			push(&state, compute(&state, operation));
		}
	}
	*value_out = pop(&state);
	return state.outcome;
}
