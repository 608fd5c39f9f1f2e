/* Which processes the options name. */
#pragma once

#include "base/notes.h"
#include "cli/options.h"

/* Checks each before anything starts. Returns an exit status, having said what is wrong. */
int targets_resolve(const struct options *options, const char *command_name, struct notes *notes,
		    pid_list *pids_out);
