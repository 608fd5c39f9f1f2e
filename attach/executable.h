/* What kind of program a process runs, by its ELF header. */
#pragma once

#include <sys/types.h>

#include "base/arch/arch.h"

/* sampler's own if the file cannot be read. NULL for 32-bit Arm, which sampler does not know. */
const struct arch *executable_arch(pid_t tid);
