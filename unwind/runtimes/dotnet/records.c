#include "unwind/runtimes/dotnet/records.h"

#include "base/cursor.h"
#include "unwind/code/instruction.h"
#include "unwind/snapshot_memory.h"

enum operation {
	PUSH = 0,
	ALLOCATE_LARGE = 1,
	ALLOCATE_SMALL = 2,
	SET_FRAME = 3,
	SAVE = 4,
	SAVE_FAR = 5,
	SAVE_VECTOR = 8,
	SAVE_VECTOR_FAR = 9,
	SET_FRAME_LARGE = 11, /* CoreCLR's own. */
};

enum {
	WORD = 8,
	RECORD_VERSION_MASK = 7,
	RECORD_IS_CHAINED = 4 << 3,
	MAX_FRAME_BYTES = 1 << 28,
	REX_W = 0x48,
};

static const uint8_t dwarf_numbers[CLR_REGISTERS] = { 0, 2, 1,	3,  7,	6,  4,	5,
						      8, 9, 10, 11, 12, 13, 14, 15 };

struct clr_rule clr_rule_frameless(int words)
{
	return (struct clr_rule){ .is_known = true,
				  .base = arch_x86_64.stack_pointer,
				  .return_address = words * WORD };
}

static void save(struct clr_rule *rule, unsigned number, int64_t distance)
{
	rule->saved_mask |= 1 << number;
	rule->saved[number] = (int32_t)(rule->return_address + distance);
}

static void pop(struct clr_rule *rule, unsigned number)
{
	save(rule, number, 0);
	rule->return_address += WORD;
}

/* An operation's size or offset in bytes, which may take further slots; -1 if it is unknown. */
static int64_t read_amount(struct cursor *slots, unsigned operation, unsigned info, unsigned frame)
{
	switch (operation) {
	case PUSH:
		return 0;
	case ALLOCATE_SMALL:
		return (int64_t)(info + 1) * WORD;
	case ALLOCATE_LARGE:
		return (int64_t)(info ? cursor_uint(slots, 4) : cursor_uint(slots, 2) * WORD);
	case SET_FRAME:
		return (int64_t)(frame >> 4) * 16;
	case SET_FRAME_LARGE:
		return (int64_t)cursor_uint(slots, 4) * 16;
	case SAVE:
	case SAVE_VECTOR:
		return (int64_t)cursor_uint(slots, 2) * WORD;
	case SAVE_FAR:
	case SAVE_VECTOR_FAR:
		return (int64_t)cursor_uint(slots, 4);
	default:
		return -1;
	}
}

static void undo(struct clr_rule *rule, unsigned operation, unsigned number, int32_t amount)
{
	if (operation == PUSH)
		pop(rule, number);
	else if (operation == ALLOCATE_SMALL || operation == ALLOCATE_LARGE)
		rule->return_address += amount;
	else if (operation == SAVE || operation == SAVE_FAR)
		save(rule, number, amount);
	else if (operation == SET_FRAME || operation == SET_FRAME_LARGE)
		*rule = (struct clr_rule){ true, number, .return_address = -amount };
}

struct clr_rule clr_rule_from_record(const void *record, size_t size, uint64_t offset)
{
	struct cursor header = cursor_over(record, size);
	struct clr_rule rule = clr_rule_frameless(0);
	unsigned flags = cursor_uint(&header, 2); /* With the prolog's size, which slots imply. */
	size_t slot_bytes = 2 * cursor_uint(&header, 1);
	unsigned frame = cursor_uint(&header, 1);

	if (header.failed || slot_bytes > cursor_left(&header) ||
	    (flags & (RECORD_VERSION_MASK | RECORD_IS_CHAINED)) != 1)
		return (struct clr_rule){ 0 };
	for (struct cursor slots = cursor_over(header.next, slot_bytes); cursor_left(&slots);) {
		unsigned done_at = cursor_uint(&slots, 1), code = cursor_uint(&slots, 1);
		unsigned operation = code & 15, info = code >> 4;
		int64_t amount = read_amount(&slots, operation, info, frame);
		bool sets_frame = operation == SET_FRAME || operation == SET_FRAME_LARGE;

		if (slots.failed || amount < 0 || amount > MAX_FRAME_BYTES ||
		    rule.return_address > MAX_FRAME_BYTES)
			return (struct clr_rule){ 0 };
		if (done_at <= offset)
			undo(&rule, operation, dwarf_numbers[sets_frame ? frame & 15 : info],
			     (int32_t)amount);
	}
	return rule;
}

/* The compiler marks a tail call through a register with a prefix, which a switch lacks. */
static bool is_tail_call(const struct instruction *jump, uint8_t first_byte,
			 struct clr_function function)
{
	if (jump->target)
		return jump->target <= function.start || jump->target >= function.limit;
	return jump->slot || (first_byte & 0xf8) == REX_W;
}

/* The frame is whole until sp has been raised, and after that only pops come before the exit. */
struct clr_rule clr_rule_from_epilog(const void *code, size_t size, uint64_t pc,
				     struct clr_function function)
{
	struct clr_rule rule = clr_rule_frameless(0);
	const uint8_t *bytes = code;
	struct instruction instruction;

	for (size_t at = 0; x86_decode(bytes + at, size - at, pc + at, true, &instruction);
	     at += instruction.size) {
		if (instruction.flow == FLOW_RETURN ||
		    (instruction.flow == FLOW_JUMP &&
		     (at || is_tail_call(&instruction, bytes[at], function))))
			return rule;
		if (instruction.load_count != 1 || instruction.sp_change != WORD ||
		    instruction.effect != EFFECT_NONE)
			break;
		pop(&rule, instruction.loaded[0]);
	}
	return (struct clr_rule){ 0 };
}

enum outcome clr_rule_apply(const struct clr_rule *rule, const struct step_context *context,
			    struct position *position)
{
	struct registers *registers = &position->registers;
	uint64_t base = registers->values[rule->base], pc, value;
	uint64_t sp = base + rule->return_address + WORD;

	if (!rule->is_known)
		return OUTCOME_INVALID;
	if (!registers_has(registers, rule->base))
		return OUTCOME_UNKNOWN_REGISTER;
	if (sp <= position_sp(position, &arch_x86_64))
		return OUTCOME_INVALID;
	if (!snapshot_read_word(context->snapshot, sp - WORD, &pc))
		return OUTCOME_UNREADABLE;
	registers->known &= context->preserved & ~rule->saved_mask;
	for (unsigned left = rule->saved_mask; left; left &= left - 1) {
		unsigned number = __builtin_ctz(left);

		if (snapshot_read_word(context->snapshot, base + rule->saved[number], &value))
			registers_set(registers, number, value);
	}
	registers_set(registers, arch_x86_64.stack_pointer, sp);
	registers->pc = pc;
	position->is_return = true;
	return OUTCOME_OK;
}
