/* Finds the system call that a thread is leaving, of which a ptrace stop on aarch64 says little. */
#pragma once

#include <sys/user.h>

#include "attach/calls.h"

enum {
	INSTRUCTION_BYTES = 4
};

void aarch64_read_call(pid_t tid, const struct user_regs_struct *registers, struct call *call_out);

/* Whether a handler will run when the thread resumes. `signal` is the one it stopped for, or 0. */
bool aarch64_handler_is_due(pid_t tid, int signal);
