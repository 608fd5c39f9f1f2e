/* Takes one snapshot without the tracer, so that a test decides when it is walked. */
#pragma once

#include <sys/ptrace.h>
#include <sys/wait.h>

#include "attach/arch/cpu.h"
#include "base/clock.h"
#include "unwind/unwinder.h"

static inline bool stop_and_capture(struct space *space, pid_t tid, struct snapshot *snapshot)
{
	struct capture_hook hook = space_capture_hook(space);
	struct call call;
	int status;

	snapshot_clear(snapshot);
	snapshot->pid = snapshot->tid = tid;
	snapshot->time_ns = clock_now_ns();
	snapshot->signature_mask = cpu_signature_mask();
	if (ptrace(PTRACE_SEIZE, tid, 0, 0) != 0 || ptrace(PTRACE_INTERRUPT, tid, 0, 0) != 0 ||
	    waitpid(tid, &status, __WALL) != tid || !cpu_read(tid, snapshot, &call))
		return false;
	hook.capture(hook.context, snapshot);
	return ptrace(PTRACE_DETACH, tid, 0, status >> 16 ? 0 : WSTOPSIG(status)) == 0;
}
