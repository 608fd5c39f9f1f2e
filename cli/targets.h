/* The processes that the options name, now and as they come. It belongs to the main thread. */
#pragma once

#include "cli/launching/launch.h"
#include "cli/recording/session.h"

/* Checks the usage. Returns an exit status, having said what is wrong. */
int targets_check_options(const struct options *options, const char *command_name);

/* `launch` is NULL without a command. With `once`, only the processes of this moment count. */
struct targets *targets_create(const struct options *options, const struct launch *launch,
			       bool once, struct notes *notes);
void targets_destroy(struct targets *targets);

/* Finds those that exist, and checks each before anything starts. */
bool targets_resolve(struct targets *targets, struct error *err);

/* 0 while there is none. */
pid_t targets_first(const struct targets *targets);

/* Hands those that were found to a session that is about to start. */
bool targets_attach(struct targets *targets, struct session *session, struct error *err);

/* Hands newcomers to the session. Returns how soon to call it again, in nanoseconds. */
int64_t targets_look(struct targets *targets);

/* Whether there is nothing left to record, and nothing to wait for. */
bool targets_are_gone(struct targets *targets);

/* Call it just before the session stops: it leaves the last notes. */
void targets_conclude(struct targets *targets);

/* Fails, offering near names, if there has never been a process to look at. */
bool targets_check_found(const struct targets *targets, struct error *err);

/* Fails, offering the names that there were, if --thread matched none. */
bool targets_check_threads(const struct targets *targets, int64_t thread_count, struct error *err);

/* What descendants that were not recorded amount to. Known once it has concluded. */
struct left_out {
	size_t processes;
	int64_t family_cpu_ns; /* With that of the recorded ones. */
};

struct left_out targets_left_out(const struct targets *targets);
