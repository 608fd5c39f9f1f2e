/* Decodes x86 and x86-64 instructions. The tables follow the opcode maps in Intel's manual. */
#include "base/cursor.h"
#include "unwind/code/instruction.h"

/*
 * What follows an opcode: "." nothing, "m" ModRM, "b" a byte, "w" two, "e" three, "z" two or four,
 * "v" up to eight, "o" an address, "f" a far address; "B" and "Z" are ModRM and then "b" or "z";
 * "g" depends on ModRM. "p" is a prefix and "x" is invalid.
 */
static const char one_byte_forms[] = "mmmmbz..mmmmbz.x"
				     "mmmmbz..mmmmbz.."
				     "mmmmbzp.mmmmbzp."
				     "mmmmbzp.mmmmbzp."
				     "................"
				     "................"
				     "..mmppppzZbB...."
				     "bbbbbbbbbbbbbbbb"
				     "BZBBmmmmmmmmmmmm"
				     "..........f....."
				     "oooo....bz......"
				     "bbbbbbbbvvvvvvvv"
				     "BBw.mmBZe.w..b.."
				     "mmmmbb..mmmmmmmm"
				     "bbbbbbbbzzfb...."
				     "p.pp..gg......mm";

static const char two_byte_forms[] = "mmmmx.....x.xm.B"
				     "mmmmmmmmmmmmmmmm"
				     "mmmmxxxxmmmmmmmm"
				     "......x.xxxxxxxx"
				     "mmmmmmmmmmmmmmmm"
				     "mmmmmmmmmmmmmmmm"
				     "mmmmmmmmmmmmmmmm"
				     "BBBBmmm.mmmmmmmm"
				     "zzzzzzzzzzzzzzzz"
				     "mmmmmmmmmmmmmmmm"
				     "...mBmxx...mBmmm"
				     "mmmmmmmmmmBmmmmm"
				     "mmBmBBBm........"
				     "mmmmmmmmmmmmmmmm"
				     "mmmmmmmmmmmmmmmm"
				     "mmmmmmmmmmmmmmmm";

enum {
	REX_B = 1,
	REX_X = 2,
	REX_R = 4,
	REX_W = 8,
};

/* Registers as instructions number them. */
enum {
	SP = 4,
	BP = 5,
	R11 = 11,
	BASE_PC = 16,
	BASE_OTHER,
};

struct fields {
	bool is_64_bit, has_size_prefix, has_address_prefix;
	unsigned rex, map, opcode; /* Map 0 has the one-byte opcodes. */
	bool is_memory;
	unsigned operation, reg, base; /* `base` is the r/m register itself unless is_memory. */
	int64_t displacement, immediate;
};

static void read_modrm(struct cursor *code, struct fields *fields)
{
	unsigned modrm = cursor_uint(code, 1), mode = modrm >> 6, low = modrm & 7;
	bool has_sib = mode != 3 && low == SP, has_index = false;

	fields->operation = modrm >> 3 & 7;
	fields->reg = fields->operation + (fields->rex & REX_R ? 8 : 0);
	fields->is_memory = mode != 3;
	if (has_sib) {
		unsigned sib = cursor_uint(code, 1);

		has_index = (sib >> 3 & 7) != SP || fields->rex & REX_X;
		low = sib & 7;
	}
	fields->base = has_index ? BASE_OTHER : low + (fields->rex & REX_B ? 8 : 0);
	if (mode == 0 && low == BP)
		fields->base = !has_sib && fields->is_64_bit ? BASE_PC : BASE_OTHER;
	if (mode == 1)
		fields->displacement = cursor_int(code, 1);
	else if (mode == 2 || (mode == 0 && low == BP))
		fields->displacement = cursor_int(code, 4);
}

/* Returns the form of what follows. */
static char read_opcode(struct cursor *code, struct fields *fields)
{
	unsigned byte;

	while (one_byte_forms[byte = cursor_uint(code, 1)] == 'p') {
		fields->has_size_prefix |= byte == 0x66;
		fields->has_address_prefix |= byte == 0x67;
	}
	if (fields->is_64_bit && byte >> 4 == 4) {
		fields->rex = byte;
		byte = cursor_uint(code, 1);
	}

	bool is_vector = (byte == 0xc4 || byte == 0xc5 || byte == 0x62) && cursor_left(code) &&
			 (fields->is_64_bit || *code->next >= 0xc0);

	if (is_vector) { /* VEX or EVEX */
		fields->map = byte == 0xc5 ? 1 : *code->next & 7;
		cursor_take(code, byte == 0xc5 ? 1 : byte == 0xc4 ? 2 : 3);
		byte = cursor_uint(code, 1);
	} else if (byte == 0x0f) {
		byte = cursor_uint(code, 1);
		fields->map = byte == 0x38 ? 2 : byte == 0x3a ? 3 : 1;
		if (fields->map > 1)
			byte = cursor_uint(code, 1);
	}
	fields->opcode = byte;
	if (fields->map > 1)
		return fields->map == 3 ? 'B' : 'm';
	return (fields->map ? two_byte_forms : one_byte_forms)[byte];
}

static size_t immediate_bytes(char form, const struct fields *fields)
{
	size_t full = fields->has_size_prefix && !(fields->rex & REX_W) ? 2 : 4;

	switch (form) {
	case 'b':
	case 'B':
		return 1;
	case 'w':
		return 2;
	case 'e':
		return 3;
	case 'z':
	case 'Z':
		return full;
	case 'v':
		return fields->rex & REX_W ? 8 : full;
	case 'o':
		return (fields->is_64_bit ? 8 : 4) >> fields->has_address_prefix;
	case 'f':
		return full + 2;
	case 'g':
		return fields->operation > 1 ? 0 : fields->opcode & 1 ? full : 1;
	default:
		return 0;
	}
}

static void describe_flow(const struct fields *fields, uint64_t next, struct instruction *out)
{
	unsigned opcode = fields->map << 8 | fields->opcode;

	switch (opcode) {
	case 0x70 ... 0x7f:
	case 0xe0 ... 0xe3:
	case 0x180 ... 0x18f:
		out->flow = FLOW_BRANCH;
		out->target = next + fields->immediate;
		break;
	case 0xe8:
	case 0xe9:
	case 0xeb:
		out->flow = opcode == 0xe8 ? FLOW_CALL : FLOW_JUMP;
		out->target = next + fields->immediate;
		break;
	case 0xff:
		if (fields->operation != 2 && fields->operation != 4)
			break;
		out->flow = fields->operation == 2 ? FLOW_CALL : FLOW_JUMP;
		out->slot = fields->base == BASE_PC ? next + fields->displacement : 0;
		out->is_tail_call = out->slot;
		break;
	case 0xc2:
	case 0xc3:
		out->flow = FLOW_RETURN;
		break;
	case 0xcc:  /* int3 */
	case 0xf4:  /* hlt */
	case 0x10b: /* ud2 */
		out->flow = FLOW_TRAP;
		break;
	default:
		break;
	}
}

static void add_load(const struct fields *fields, unsigned reg, struct instruction *out)
{
	static const uint8_t dwarf_numbers[] = { 0, 2, 1, 3, 7, 6, 4, 5 };

	out->loaded[out->load_count++] = fields->is_64_bit && reg < 8 ? dwarf_numbers[reg] : reg;
	if (reg == SP)
		out->effect = EFFECT_SP_LOST;
}

static void set_effect(struct instruction *out, enum frame_effect effect, int64_t amount)
{
	out->effect = effect;
	out->amount = (int32_t)amount;
}

/* `to` = `from` + `amount`, by mov or lea. */
static void describe_move(unsigned to, unsigned from, int64_t amount, struct instruction *out)
{
	if (to == SP && from == SP)
		out->sp_change = (int32_t)amount;
	else if (to == SP && from == BP)
		set_effect(out, EFFECT_SP_FROM_FP, amount);
	else if (to == SP) /* clang computes alloca's result in another register. */
		out->effect = amount ? EFFECT_SP_LOST : EFFECT_SP_GROWS;
	else if (to == BP && from == SP)
		set_effect(out, EFFECT_FP_FROM_SP, amount);
	else if (to == R11 && from == SP && amount < 0)
		set_effect(out, EFFECT_PROBE, -amount);
}

static void describe_arithmetic(const struct fields *fields, struct instruction *out)
{
	enum {
		ADD = 0,
		AND = 4,
		SUB = 5,
		CMP = 7
	};

	if (fields->base == R11 && fields->operation == SUB)
		set_effect(out, EFFECT_PROBE, fields->immediate);
	else if (fields->base != SP || fields->operation == CMP)
		return;
	else if (fields->operation == ADD || fields->operation == SUB)
		out->sp_change = (int32_t)(fields->operation == ADD ? fields->immediate
								    : -fields->immediate);
	else
		out->effect = fields->operation == AND ? EFFECT_SP_GROWS : EFFECT_SP_LOST;
}

static void describe_stack(const struct fields *fields, struct instruction *out)
{
	int word = fields->is_64_bit ? 8 : 4;

	switch (fields->opcode) {
	case 0x50 ... 0x57:
	case 0x68:
	case 0x6a:
	case 0x9c:
		out->sp_change = -word;
		break;
	case 0xff:
		out->sp_change = fields->operation == 6 ? -word : 0;
		break;
	case 0x58 ... 0x5f:
		add_load(fields, (fields->opcode & 7) + (fields->rex & REX_B ? 8 : 0), out);
		out->sp_change = word;
		break;
	case 0x8f:
	case 0x9d:
		out->sp_change = word;
		break;
	case 0xc9: /* leave */
		out->effect = EFFECT_SP_FROM_FP;
		add_load(fields, BP, out);
		out->sp_change = word;
		break;
	case 0x81:
	case 0x83:
		if (!fields->is_memory)
			describe_arithmetic(fields, out);
		break;
	case 0x01: /* add and sub, to r/m */
	case 0x29:
		if (!fields->is_memory && fields->base == SP)
			out->effect = EFFECT_SP_GROWS;
		break;
	case 0x03: /* The same, and xchg, to a register. */
	case 0x2b:
	case 0x87:
		if (fields->reg == SP)
			out->effect = EFFECT_SP_GROWS;
		break;
	case 0x89:
		if (!fields->is_memory)
			describe_move(fields->base, fields->reg, 0, out);
		break;
	case 0x8b:
		if (!fields->is_memory) {
			describe_move(fields->reg, fields->base, 0, out);
		} else if (fields->base == SP || fields->reg == SP) {
			add_load(fields, fields->reg, out);
			out->load_offset = (int32_t)fields->displacement;
		}
		break;
	case 0x8d:
		describe_move(fields->reg, fields->base, fields->displacement, out);
		break;
	default:
		break;
	}
}

bool x86_decode(const uint8_t *bytes, size_t size, uint64_t address, bool is_64_bit,
		struct instruction *out)
{
	struct cursor code = cursor_over(bytes, size < 15 ? size : 15);
	struct fields fields = { .is_64_bit = is_64_bit };
	char form = read_opcode(&code, &fields);

	if (strchr("mBZg", form))
		read_modrm(&code, &fields);

	size_t immediate = immediate_bytes(form, &fields);

	if (immediate)
		fields.immediate = cursor_int(&code, immediate);
	if (code.failed || form == 'x' || form == 'p')
		return false;
	*out = (struct instruction){ .size = code.next - bytes };
	describe_flow(&fields, address + out->size, out);
	if (!fields.map)
		describe_stack(&fields, out);
	return true;
}
