/* Says, before anything is touched, whether a process can be profiled, and if not, what to do. */
#pragma once

#include <sys/types.h>

#include "base/error.h"

/* The process that this PID or thread id belongs to. */
bool permit_find_process(pid_t id, pid_t *pid_out, struct error *err);

/*
 * `command_line` is the user's own, for the advice to repeat it under sudo. err->code is ESRCH if
 * the process has ended.
 */
bool permit_check(pid_t pid, const char *command_line, struct error *err);

/* Whether kernel stacks can be read. */
bool permit_check_kernel_stacks(struct error *err);
