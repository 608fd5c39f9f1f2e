/*
 * The process between sampler and a command. The tracer waits on its tracees, and would steal the
 * status of one that was sampler's own child. As a subreaper it also keeps orphans in the family.
 */
#pragma once

#include "base/error.h"

enum {
	EXIT_SAMPLER_FAILED = 125,
	EXIT_CANNOT_RUN = 126,
	EXIT_NOT_FOUND = 127,
	EXIT_SIGNALLED = 128, /* Plus the signal. */
};

/* What the command's process sends, instead of closing its socket, if it cannot exec. */
struct launch_failure {
	int status;
	struct error error;
};

/*
 * Both are packet sockets. On `control` it sends the command's PID and later its exit status, takes
 * signals to pass on, all as ints, and exits when that closes. The command starts at a byte on
 * `gate`.
 */
_Noreturn void supervisor_run(char **words, int control, int gate);
