/* What is read of a g: a goroutine, or the owner of a thread's system or signal stack. */
#pragma once

#include "base/memory.h"
#include "unwind/runtimes/go/version.h"

struct goroutine {
	uint64_t low, high; /* Of its stack. */
	uint64_t saved_sp, saved_pc, saved_lr;
	uint64_t syscall_sp, syscall_pc; /* Set while it is in a system call, or in C. */
	uint64_t m, start_pc;
	uint64_t id; /* 0 unless it is a goroutine. */
	uint32_t status, wait_reason;
};

/* On failure it is all zeros. */
bool goroutine_read(struct memory *memory, const struct go_layout *layout, uint64_t address,
		    struct goroutine *goroutine_out);

static inline bool goroutine_holds(const struct goroutine *goroutine, uint64_t sp)
{
	return sp >= goroutine->low && sp < goroutine->high;
}
