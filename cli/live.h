/* What record, dump and top share: targets, a session, signals, and the main thread's waiting. */
#pragma once

#include "cli/targets.h"

#define TARGET_USAGE "{-p PID[,PID...] | -n NAME[,NAME...] | -- COMMAND [ARG...]}"

struct live {
	const struct options *options;
	struct notes *notes;
	size_t notes_said;
	struct launch *launch; /* NULL without a command. */
	struct targets *targets;
	struct session *session;
	struct totals totals; /* For session_get_totals(); final after live_finish(). */
	int signal_fd, bell_fd;
	int64_t start_ns;
	bool once, stopping, was_interrupted;
	void (*before_suspending)(void); /* May be NULL. */
};

/*
 * Checks the options and finds the targets; a command is held back. Call it first of all. Returns
 * an exit status, having said what is wrong. Either way live_deinit() follows.
 */
int live_init(struct live *live, const struct options *options, const struct command *command);
void live_deinit(struct live *live);

/* The first target's name, for the caller to free. */
char *live_name(const struct live *live);

/* A file name from the first target and the time, for the caller to free. */
char *live_default_path(const struct live *live);

/* Starts the command, if there is one, and the sampling. On failure only live_end() follows. */
bool live_start(struct live *live, struct sink *sink, struct error *err);

/*
 * Looks for targets and serves signals until the session has news, the time is up or a signal has
 * come, or until `input_fd` (which may be -1) is readable. Returns whether that is.
 */
bool live_wait(struct live *live, int input_fd, int64_t timeout_ns);

void live_stop(struct live *live);

/* Stops, and waits for the sink to be ended. Fails if it did, or if there was nothing to sample. */
bool live_finish(struct live *live, struct error *err);

/* Prints the notes that are new, unless sampler is to be quiet. */
void live_say_notes(struct live *live);

/* Says the failure, which may be NULL, lets a command run to its end, and gives the exit status. */
int live_end(struct live *live, const struct error *failure);
