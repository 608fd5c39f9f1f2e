/* Decodes A64 instructions. */
#include "base/cursor.h"
#include "unwind/code/instruction.h"

enum {
	IP1 = 17, /* What a PLT entry jumps through. */
	FP = 29,
	SP = 31,
};

static uint32_t field(uint32_t word, unsigned low, unsigned width)
{
	return word >> low & ((UINT32_C(1) << width) - 1);
}

static int64_t signed_field(uint32_t word, unsigned low, unsigned width)
{
	int64_t sign = INT64_C(1) << (width - 1);

	return (field(word, low, width) ^ sign) - sign;
}

/* adrp x16; ldr x17, [x16, #n]; add x16, x16, #n; br x17. It counts as one jump. */
static bool describe_plt_stub(uint32_t first, struct cursor rest, uint64_t address,
			      struct instruction *out)
{
	uint32_t load = cursor_uint(&rest, 4), add = cursor_uint(&rest, 4);

	if ((first & 0x9f00001f) != 0x90000010 || (load & 0xffc003ff) != 0xf9400211 ||
	    (add & 0xffc003ff) != 0x91000210 || cursor_uint(&rest, 4) != 0xd61f0220)
		return false;

	int64_t pages = signed_field(first, 5, 19) * 4 + field(first, 29, 2);

	out->size = 16;
	out->is_tail_call = true;
	out->flow = FLOW_JUMP;
	out->slot = (address & ~UINT64_C(0xfff)) + pages * 4096 + field(load, 10, 12) * 8;
	return true;
}

static bool describe_flow(uint32_t word, uint64_t address, struct instruction *out)
{
	if ((word & 0x7c000000) == 0x14000000) { /* b, bl */
		out->flow = word >> 31 ? FLOW_CALL : FLOW_JUMP;
		out->target = address + signed_field(word, 0, 26) * 4;
	} else if (word >> 24 == 0x54 || (word & 0x7e000000) == 0x34000000) { /* b.cond, cbz */
		out->flow = FLOW_BRANCH;
		out->target = address + signed_field(word, 5, 19) * 4;
	} else if ((word & 0x7e000000) == 0x36000000) { /* tbz */
		out->flow = FLOW_BRANCH;
		out->target = address + signed_field(word, 5, 14) * 4;
	} else if ((word & 0xfe9f0000) == 0xd61f0000) { /* br, blr, ret, and their signed kinds */
		static const enum flow flows[] = { FLOW_JUMP, FLOW_CALL, FLOW_RETURN, FLOW_TRAP };

		out->flow = flows[field(word, 21, 2)];
		out->is_tail_call = field(word, 5, 5) == IP1;
	} else if (word >> 16 == 0 || (word & 0xffe0001f) == 0xd4200000) { /* udf, brk */
		out->flow = FLOW_TRAP;
	}
	return out->flow != FLOW_NEXT;
}

static void describe_add(uint32_t word, struct instruction *out)
{
	unsigned to = field(word, 0, 5), from = field(word, 5, 5);
	int32_t amount = (int32_t)(field(word, 10, 12) << 12 * field(word, 22, 1));

	if (field(word, 30, 1))
		amount = -amount;
	out->amount = amount;
	if (to == SP && from == SP)
		out->sp_change = amount;
	else if (to == SP)
		out->effect = from == FP ? EFFECT_SP_FROM_FP : EFFECT_SP_GROWS;
	else if (to == FP && from == SP)
		out->effect = EFFECT_FP_FROM_SP;
}

/* ldp and stp on sp. */
static void describe_pair(uint32_t word, struct instruction *out)
{
	bool is_vector = field(word, 26, 1), is_post = field(word, 23, 2) == 1;
	unsigned size = field(word, 30, 2);
	int32_t offset = (int32_t)signed_field(word, 15, 7) * (4 << (is_vector ? size : size / 2));

	if (field(word, 23, 1))
		out->sp_change = offset;
	if (!is_vector && size == 2 && field(word, 22, 1)) {
		out->loaded[out->load_count++] = field(word, 0, 5);
		out->loaded[out->load_count++] = field(word, 10, 5);
		out->load_offset = is_post ? 0 : offset;
	}
}

static void describe_stack(uint32_t word, struct instruction *out)
{
	bool is_on_sp = field(word, 5, 5) == SP, is_to_sp = field(word, 0, 5) == SP;

	if ((word & 0xbf800000) == 0x91000000) { /* add, sub with an immediate */
		describe_add(word, out);
	} else if (is_to_sp && ((word & 0xbfe00000) == 0x8b200000 || /* The same with a register. */
				(word & 0xff800000) == 0x92000000)) { /* and */
		out->effect = EFFECT_SP_GROWS;
	} else if (is_on_sp && (word & 0x3a000000) == 0x28000000) {
		describe_pair(word, out);
	} else if (is_on_sp && (word & 0x3b200400) == 0x38000400) { /* ldr, str that move sp */
		out->sp_change = (int32_t)signed_field(word, 12, 9);
		out->load_offset = field(word, 11, 1) ? out->sp_change : 0;
		if (word >> 22 == 0x3e1)
			out->loaded[out->load_count++] = field(word, 0, 5);
	} else if (is_on_sp && word >> 22 == 0x3e5) { /* ldr with an offset */
		out->loaded[out->load_count++] = field(word, 0, 5);
		out->load_offset = (int32_t)field(word, 10, 12) * 8;
	}
}

bool aarch64_decode(const uint8_t *bytes, size_t size, uint64_t address, struct instruction *out)
{
	struct cursor code = cursor_over(bytes, size);
	uint32_t word = cursor_uint(&code, 4);

	*out = (struct instruction){ .size = 4 };
	if (code.failed || address % 4)
		return false;
	if (!describe_plt_stub(word, code, address, out) && !describe_flow(word, address, out))
		describe_stack(word, out);
	return true;
}
