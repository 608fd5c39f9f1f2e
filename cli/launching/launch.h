/* A command that sampler runs. It behaves as if it had been run in sampler's place. */
#pragma once

#include <sys/types.h>

#include "cli/launching/supervisor.h"

struct launch {
	pid_t supervisor, command;
	int control; /* Becomes readable when the command ends. */
	int gate;
	bool is_running, has_ended;
	int status; /* For sampler to exit with, once it has ended. */
};

/*
 * Forks the command's process and holds it back. Call it before sampler has threads, or has changed
 * its signals or limits.
 */
struct launch *launch_create(char **words, struct error *err);

/* A command that was never released does not run; one that was runs on. */
void launch_destroy(struct launch *launch);

/* Returns once the process has become the command, so that nothing of sampler is left in it. */
bool launch_release(struct launch *launch, struct error *err);

/* For a signal that sampler got. The command gets it too, unless it already has. */
void launch_pass_signal(struct launch *launch, int signal);

/* Updates `is_running`, `has_ended` and `status`. It does not wait. */
void launch_update(struct launch *launch);
