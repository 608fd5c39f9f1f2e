#include "base/arch/arch.h"

#include <elf.h>

#include "base/alloc.h"

const struct arch arch_x86_64 = {
	.name = "x86-64",
	.elf_machine = EM_X86_64,
	.word_bytes = 8,
	.register_count = 16,
	.stack_pointer = 7,
	.frame_pointer = 6,
	.link_register = -1,
	.red_zone_bytes = 128,
};

const struct arch arch_i386 = {
	.name = "i386",
	.elf_machine = EM_386,
	.word_bytes = 4,
	.register_count = 8,
	.stack_pointer = 4,
	.frame_pointer = 5,
	.link_register = -1,
};

const struct arch arch_aarch64 = {
	.name = "aarch64",
	.elf_machine = EM_AARCH64,
	.word_bytes = 8,
	.register_count = 32,
	.stack_pointer = 31,
	.frame_pointer = 29,
	.link_register = 30,
};

const struct arch *arch_for_elf_machine(unsigned machine)
{
	static const struct arch *const known[] = { &arch_x86_64, &arch_i386, &arch_aarch64 };

	for (size_t i = 0; i < ARRAY_SIZE(known); i++) {
		if (known[i]->elf_machine == machine)
			return known[i];
	}
	return NULL;
}
