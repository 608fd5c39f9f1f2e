/* Which release of Go built a file, and where that release keeps what is read from outside. */
#pragma once

#include "unwind/module.h"

/* Offsets that all supported releases share, on both architectures. */
enum {
	G_STACK_LOW = 0,
	G_STACK_HIGH = 8,
	G_M = 48,
	G_SAVED_SP = 56, /* sched.sp, then sched.pc and sched.g. */
	G_SAVED_PC = 64,
	G_SELF = 72,
	G_READ_BYTES = 320,
	M_G0 = 0,
	M_READ_BYTES = 200,
};

struct go_layout {
	uint8_t minor; /* The first release that has it. */
	uint16_t g_saved_lr, g_syscall_sp, g_syscall_pc, g_status, g_id, g_wait_reason, g_start_pc;
	uint16_t m_tid, m_signal_g, m_current_g;
	uint16_t module_funcdata; /* moduledata.gofunc */
	uint8_t wrapper_id;	  /* FuncIDWrapper */
	uint8_t x86_cgo_g;	  /* Where asmcgocall keeps the g, from its sp. */
	uint8_t arm_crosscall_fp; /* Where crosscall2 keeps x29 and then x30. */
};

struct go_version {
	char text[32]; /* Such as "1.22.3"; empty if the file does not say. */
	unsigned minor;
};

/* False unless Go's linker made the module. */
bool go_version_read(const struct module *module, struct go_version *version_out);

/* NULL for a release that has not been checked. */
const struct go_layout *go_layout_for(unsigned minor);

static inline uint64_t go_word(const uint8_t *bytes, size_t offset)
{
	uint64_t word;

	memcpy(&word, bytes + offset, sizeof(word));
	return word;
}
