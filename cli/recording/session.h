/*
 * Joins the stages: tracer -> walker -> namer and ledger -> sink, each on its own thread with
 * bounded queues between. The calling thread stays free for signals and the terminal.
 */
#pragma once

#include "cli/options.h"
#include "cli/recording/totals.h"
#include "profile/sink.h"

/* Checks the options that every live command shares. Returns an exit status, having said why. */
int session_check_options(const struct options *options, const char *command_name);

/*
 * Call it while the program has one thread, and with signals blocked: see cli/signals.h. With
 * `once` there is one tick. The sink is called on the namer's thread; it is begun at the first
 * sample, and not at all if there is none.
 */
struct session *session_create(const struct options *options, bool once, struct sink *sink,
			       struct notes *notes);

/* After session_finish(). */
void session_destroy(struct session *session);

/* Before or after the start. The first process gives the profile its title. */
bool session_add(struct session *session, pid_t pid, struct error *err);

/* What the targets have used by now, found or not. The end says how much of it was missed. */
void session_expect_cpu(struct session *session, int64_t cpu_ns);

bool session_start(struct session *session, struct error *err);

/* Becomes readable at each checkpoint, when a process ends, and when session_is_over(). */
int session_news_fd(const struct session *session);

/* Whether the duration has passed or the sink has failed. It takes the news off the descriptor. */
bool session_is_over(struct session *session);

/* How many of the processes that were added have not ended. */
size_t session_live_processes(const struct session *session);

/* As of the last checkpoint. */
void session_get_totals(struct session *session, struct totals *totals_out);

/* Lets every thread go, stops sampler as SIGTSTP would, and carries on when it is continued. */
void session_suspend(struct session *session);

/* With windows: ends the present one now. The sink is ended, and begun again at the next sample. */
void session_end_window(struct session *session);

/* Gives up on downloads, for a user who is in a hurry. */
void session_hurry(struct session *session);

/* Ends the sampling. The samples that are still queued go on to the sink, until session_is_over().
 */
void session_stop(struct session *session);

/* Stops, and waits for the sink to be ended. Fails if the sink did, or if no sample had a stack. */
bool session_finish(struct session *session, struct error *err);

/* After session_finish(): every sample, in a sink from hotspots_create(). */
const struct sink *session_hotspots(const struct session *session);
