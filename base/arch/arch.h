/* The architectures of targets, as data. Any build can walk a snapshot of any of them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
	REGISTERS_MAX = 32,
	X86_64_RDI = 5,
};

/* General registers by DWARF number. A sleeping thread has only the pc and the stack pointer. */
struct registers {
	uint64_t pc;
	uint32_t known; /* A bit for each of `values`. */
	uint64_t values[REGISTERS_MAX];
};

static inline bool registers_has(const struct registers *registers, unsigned number)
{
	return number < REGISTERS_MAX && (registers->known >> number & 1);
}

static inline void registers_set(struct registers *registers, unsigned number, uint64_t value)
{
	registers->values[number] = value;
	registers->known |= UINT32_C(1) << number;
}

struct arch {
	const char *name;
	uint16_t elf_machine;
	uint8_t word_bytes;
	uint8_t register_count;
	uint8_t stack_pointer, frame_pointer; /* DWARF numbers. */
	int8_t link_register;		      /* -1 where calls push the return address. */
	uint8_t red_zone_bytes;		      /* Below the stack pointer, but in use. */
};

extern const struct arch arch_x86_64, arch_i386, arch_aarch64;

/* NULL for a machine that sampler does not know. */
const struct arch *arch_for_elf_machine(unsigned machine);
