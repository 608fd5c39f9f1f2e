#include "unwind/machine.h"

#include "unwind/snapshot_memory.h"

#define BIT(number) (UINT32_C(1) << (number))

enum {
	MAX_PATTERN_BYTES = 32,
	MIN_SIGNAL_STACK_BYTES = 2048,
	MAX_HANDLER_BYTES = 1 << 30,	   /* From the base of an alternate stack to sp. */
	MAX_SIGNAL_FRAME_BYTES = 64 << 10, /* With the largest vector registers. */
};

static const struct signal_frame x86_64_signal = {
	40, 16, (const uint8_t[]){ 13, 12, 14, 11, 9, 8, 10, 15, 0, 1, 2, 3, 4, 5, 6, 7 }
};

static const struct landmark x86_64_landmarks[] = {
	{ "48c7c00f0000000f05", 0, 7, LANDMARK_SIGNAL_RETURN, &x86_64_signal },
	{ "b80f0000000f05", 0, 5, LANDMARK_SIGNAL_RETURN, &x86_64_signal },
	/* glibc */
	{ "4889dc488b3c244885ff", 0, 0, LANDMARK_CONTEXT_START, NULL },
	{ "f30f1efa4889dc488b3c244885ff", 0, 0, LANDMARK_CONTEXT_START, NULL },
	{ "0f054885c07c??7401c3", 2, 7, LANDMARK_AFTER_CLONE, NULL },
	{ "0f0585c07c??7401c3", 2, 6, LANDMARK_AFTER_CLONE, NULL },
	/* musl */
	{ "0f0585c075??31ed5f41ffd1", 2, 4, LANDMARK_AFTER_CLONE, NULL },
	{ "31ed5f41ffd189c731c0b03c0f05", 0, 12, LANDMARK_THREAD_START, NULL },
	{ 0 },
};

static const uint8_t i386_slots[] = { 11, 10, 9, 8, 7, 6, 5, 4 };
static const struct signal_frame i386_old_signal = { 4, 14, i386_slots };
static const struct signal_frame i386_signal = { 160, 14, i386_slots };

static const struct landmark i386_landmarks[] = {
	{ "58b877000000cd80", 0, 0, LANDMARK_SIGNAL_RETURN, &i386_old_signal },
	{ "b8ad000000cd80", 0, 5, LANDMARK_SIGNAL_RETURN, &i386_signal },
	/* glibc */
	{ "8d249c833c2400", 0, 0, LANDMARK_CONTEXT_START, NULL },
	{ "cd805f5e5b85c0", 2, 13, LANDMARK_AFTER_CLONE, NULL },
	{ "cd8085c074??5e5b", 2, 4, LANDMARK_AFTER_CLONE, NULL },
	{ 0 },
};

static const struct signal_frame aarch64_signal = { 312, 32, NULL };

static const struct landmark aarch64_landmarks[] = {
	/* mov x8, #139; svc 0 */
	{ "681180d2010000d4", 0, 4, LANDMARK_SIGNAL_RETURN, &aarch64_signal },
	/* glibc. Perhaps nop or bti; mov x0, x19; cbnz x0, setcontext */
	{ "????03d5e00313aa??????b5", 0, 0, LANDMARK_CONTEXT_START, NULL },
	{ "e00313aa??????b5", 0, 0, LANDMARK_CONTEXT_START, NULL },
	/* mov x8, #220 or #435; svc 0 */
	{ "881b80d2010000d4", 8, 12, LANDMARK_AFTER_CLONE, NULL },
	{ "683680d2010000d4", 8, 12, LANDMARK_AFTER_CLONE, NULL },
	/* musl. ldp x1, x0, [sp], #16; blr x1; mov x8, #93 */
	{ "e103c1a820003fd6a80b80d2", 0, 12, LANDMARK_THREAD_START, NULL },
	{ 0 },
};

static const struct machine machines[] = {
	{ &arch_x86_64, BIT(3) | BIT(6) | 0xf * BIT(12), x86_64_landmarks, 16, &x86_64_signal },
	{ &arch_i386, BIT(3) | BIT(5) | BIT(6) | BIT(7), i386_landmarks, 148, &i386_signal },
	{ &arch_aarch64, 0x7ff * BIT(19), aarch64_landmarks, 144, &aarch64_signal },
};

const struct machine *machine_for(const struct arch *arch)
{
	const struct machine *machine = machines;

	while (machine->arch != arch)
		machine++;
	return machine;
}

static unsigned hex_digit(char digit)
{
	return digit <= '9' ? digit - '0' : digit - 'a' + 10;
}

static bool matches(const char *pattern, const uint8_t *code)
{
	for (; *pattern; pattern += 2, code++) {
		if (*pattern != '?' && *code != hex_digit(pattern[0]) * 16 + hex_digit(pattern[1]))
			return false;
	}
	return true;
}

const struct landmark *machine_find_landmark(const struct module *module, uint64_t elf_pc)
{
	uint8_t window[2 * MAX_PATTERN_BYTES] = { 0 }, *here = window + MAX_PATTERN_BYTES;

	/* The window may start before the segment does. */
	if (module_read(module, elf_pc - MAX_PATTERN_BYTES, window, sizeof(window)) <
	    sizeof(window))
		module_read(module, elf_pc, here, MAX_PATTERN_BYTES);
	for (const struct landmark *mark = machine_for(module->arch)->landmarks; mark->pattern;
	     mark++) {
		for (size_t offset = mark->first; offset <= mark->last; offset++) {
			if (matches(mark->pattern, here - offset))
				return mark;
		}
	}
	return NULL;
}

/* uc_stack describes the alternate stack, and the frame that holds it is at that stack's top. */
static bool describes_own_stack(const struct snapshot *snapshot, uint64_t address, uint64_t base,
				uint64_t *size_out)
{
	size_t word = snapshot->arch->word_bytes;
	uint64_t link;

	return snapshot_read_word(snapshot, address + 2 * word, size_out) &&
	       *size_out >= MIN_SIGNAL_STACK_BYTES &&
	       base + *size_out - address < MAX_SIGNAL_FRAME_BYTES &&
	       snapshot_read_word(snapshot, address - word, &link) && !link;
}

bool machine_find_interrupted_sp(const struct snapshot *snapshot,
				 const struct snapshot_chunk *stack, uint64_t sp, uint64_t *sp_out)
{
	const struct arch *arch = snapshot->arch;
	const struct machine *machine = machine_for(arch);
	int32_t to_sp = signal_frame_offset(machine->signal_frame, arch, arch->stack_pointer) -
			machine->alternate_stack_offset;
	uint64_t base, size, other;

	for (uint64_t at = sp & -(uint64_t)arch->word_bytes; at - stack->address < stack->size;
	     at += arch->word_bytes) {
		if (snapshot_read_word(snapshot, at, &base) && sp - base < MAX_HANDLER_BYTES &&
		    describes_own_stack(snapshot, at, base, &size) &&
		    snapshot_read_word(snapshot, at + to_sp, &other) && other - base > size &&
		    other) {
			*sp_out = other;
			return true;
		}
	}
	return false;
}
