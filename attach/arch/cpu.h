/* The part of ptrace that depends on the machine that sampler runs on. */
#pragma once

#include "attach/calls.h"
#include "attach/snapshot.h"

extern const struct arch *const cpu_native_arch;

/* A static string; NULL for a negative number. */
const char *cpu_call_name(const struct arch *arch, long number);

/* The bits of a return address that pointer authentication uses, in any process. */
uint64_t cpu_signature_mask(void);

/* The rest need a thread in a ptrace stop. */

/* Fills the snapshot's architecture and registers, and says which call the thread is leaving. */
bool cpu_read(pid_t tid, struct snapshot *snapshot, struct call *call_out);

/*
 * Makes a call that failed with EINTR start again, unless a signal handler is about to run: then
 * the EINTR is the signal's own. `signal` is the one that the thread stopped for, or 0.
 */
bool cpu_restart_call(pid_t tid, const struct call *call, int signal);

bool cpu_set_call_result(pid_t tid, int64_t result);
