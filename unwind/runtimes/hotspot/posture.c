#include "unwind/runtimes/hotspot/posture.h"

#include "unwind/code/instruction.h"

static bool next(const struct arch *arch, struct cursor *bytes, struct instruction *out)
{
	bool is_valid = arch == &arch_aarch64
				? aarch64_decode(bytes->next, cursor_left(bytes), 0, out)
				: x86_decode(bytes->next, cursor_left(bytes), 0, true, out);

	return is_valid && cursor_take(bytes, out->size);
}

/* It counts what is yet to come, because the start of a retired method is overwritten. */
static struct posture in_prologue(const struct arch *arch, const struct blob *blob, uint64_t pc,
				  struct cursor bytes)
{
	struct instruction instruction;
	int64_t size = blob->frame_bytes;

	for (; pc < blob->frame_complete; pc += instruction.size) {
		if (!next(arch, &bytes, &instruction))
			return (struct posture){ 0 };
		if (instruction.flow == FLOW_NEXT)
			size += instruction.sp_change;
	}
	return (struct posture){ .is_partial = size >= call_bytes(arch), .size_bytes = size };
}

static struct posture in_epilogue(const struct arch *arch, const struct blob *blob,
				  struct cursor bytes)
{
	struct instruction instruction;
	int64_t size = call_bytes(arch);
	bool is_saved = false;

	while (next(arch, &bytes, &instruction) && instruction.effect == EFFECT_NONE) {
		if (instruction.flow == FLOW_RETURN)
			return (struct posture){ size >= call_bytes(arch) &&
							 size != blob->frame_bytes,
						 is_saved, size };
		if (instruction.flow != FLOW_NEXT && instruction.flow != FLOW_BRANCH)
			break;
		size += instruction.sp_change;
		is_saved |= memchr(instruction.loaded, arch->frame_pointer,
				   instruction.load_count) != NULL;
	}
	return (struct posture){ 0 };
}

struct posture posture_at(const struct arch *arch, const struct blob *blob, uint64_t pc,
			  struct cursor bytes)
{
	if (blob->kind == BLOB_METHOD && (pc <= blob->entry || !blob->frame_bytes))
		return (struct posture){ .is_partial = true, .size_bytes = call_bytes(arch) };
	if (blob->kind == BLOB_METHOD && pc < blob->frame_complete)
		return in_prologue(arch, blob, pc, bytes);
	return in_epilogue(arch, blob, bytes);
}

bool posture_follows_call(const struct arch *arch, const uint8_t *bytes, size_t size)
{
	for (size_t length = 2; length <= size; length++) {
		struct cursor last = cursor_over(bytes + size - length, length);
		struct instruction instruction;

		if (next(arch, &last, &instruction) && instruction.flow == FLOW_CALL &&
		    !cursor_left(&last))
			return true;
	}
	return false;
}
