#include "cli/live.h"

#include <ctype.h>
#include <poll.h>
#include <signal.h>
#include <sys/eventfd.h>

#include "base/clock.h"
#include "base/file.h"
#include "cli/outputs.h"
#include "cli/signals.h"
#include "cli/terminal.h"
#include "output/format.h"

static int failure_status(const struct live *live)
{
	return live->options->launch ? EXIT_SAMPLER_FAILED : EXIT_FAILED;
}

int live_init(struct live *live, const struct options *options, const struct command *command)
{
	struct error err;

	*live = (struct live){
		.options = options,
		.notes = notes_create(),
		.signal_fd = -1,
		.bell_fd = -1,
		.once = command->bit == FOR_DUMP,
	};

	int status = session_check_options(options, command->name)
			     ?: targets_check_options(options, command->name);

	if (status != EXIT_DONE)
		return status == EXIT_FAILED ? failure_status(live) : status;
	if (options->launch && !(live->launch = launch_create(options->launch, &err)))
		return live_end(live, &err);
	live->targets = targets_create(options, live->launch, live->once, live->notes);
	return targets_resolve(live->targets, &err) ? EXIT_DONE : live_end(live, &err);
}

void live_deinit(struct live *live)
{
	session_destroy(live->session);
	targets_destroy(live->targets);
	launch_destroy(live->launch);
	notes_destroy(live->notes);
	cleanup_close(&live->signal_fd);
}

char *live_name(const struct live *live)
{
	const struct options *options = live->options;
	pid_t pid = targets_first(live->targets);
	struct proc_stat stat = { 0 };
	const char *name = stat.name;

	if (options->launch)
		name = path_basename(options->launch[0]);
	else if (!options->pids.count && (!pid || !strchr(options->names.items[0], ',')))
		name = path_basename(options->names.items[0]);
	else
		proc_stat_read(pid, &stat);
	return xstrndup(*name ? name : "process", sizeof(stat.name));
}

char *live_default_path(const struct live *live)
{
	const struct format *format =
		format_named(live->options->format ?: "pprof", &(struct error){ 0 });
	AUTO_FREE char *safe = live_name(live);
	pid_t pid = targets_first(live->targets);
	time_t now = time(NULL);
	char when[32];

	for (char *each = safe; *each; each++) {
		if (!isalnum((unsigned char)*each) && !strchr("._-", *each))
			*each = '_';
	}
	strftime(when, sizeof(when), "%Y%m%d-%H%M%S", localtime(&now));
	return xasprintf("sampler-%s-%d-%s%s", safe, pid, when, format->suffixes[0]);
}

static void say_waiting(const struct options *options)
{
	AUTO(buffer_deinit) struct buffer names = { 0 };

	vec_each(name, &options->names)
		buffer_printf(&names, "%s%s", names.size ? "," : "", *name);
	say("waiting for a process named %s", buffer_text(&names));
}

bool live_start(struct live *live, struct sink *sink, struct error *err)
{
	if (!targets_first(live->targets) && !live->options->quiet)
		say_waiting(live->options);
	live->signal_fd = signals_open(live->launch);
	live->session = session_create(live->options, live->once, sink, live->notes);
	live->bell_fd = signals_open_bell(live->launch);
	if ((!live->launch || launch_release(live->launch, err)) &&
	    targets_attach(live->targets, live->session, err) &&
	    session_start(live->session, err)) {
		live->start_ns = clock_now_ns();
		return true;
	}
	session_finish(live->session, &(struct error){ 0 });
	live->stopping = true;
	return false;
}

void live_stop(struct live *live)
{
	if (live->stopping)
		return;
	live->stopping = true;
	targets_conclude(live->targets);
	session_stop(live->session);
}

static bool has_command(const struct live *live)
{
	return live->launch && live->launch->is_running;
}

static void suspend(struct live *live)
{
	if (live->before_suspending)
		live->before_suspending();
	session_suspend(live->session);
}

/* While a command runs, what a signal means is up to the command. */
static void take_signals(struct live *live)
{
	eventfd_read(live->bell_fd, &(eventfd_t){ 0 });
	for (int signal; (signal = signals_take(live->signal_fd));) {
		if (signal == SIGUSR1 && outputs_window_ns(live->options))
			session_end_window(live->session);
		else if (has_command(live))
			launch_pass_signal(live->launch, signal);
		if (signals_suspends(signal)) {
			suspend(live);
		} else if (signals_ends(signal) && !has_command(live)) {
			live->was_interrupted = true;
			session_hurry(live->session);
			live_stop(live);
		}
	}
}

enum source {
	SOURCE_INPUT,
	SOURCE_NEWS,
	SOURCE_SIGNALS,
	SOURCE_COMMAND,
	SOURCE_COUNT,
};

/* Returns a bit for each source that was ready. */
static unsigned serve(struct live *live, int input_fd, int news_fd, int64_t timeout_ns)
{
	struct pollfd events[SOURCE_COUNT] = {
		[SOURCE_INPUT] = { input_fd, POLLIN, 0 },
		[SOURCE_NEWS] = { news_fd, POLLIN, 0 },
		[SOURCE_SIGNALS] = { live->bell_fd < 0 ? live->signal_fd : live->bell_fd, POLLIN,
				     0 },
		[SOURCE_COMMAND] = { has_command(live) ? live->launch->control : -1, POLLIN, 0 },
	};
	struct timespec timeout = timespec_from_ns(MAX(timeout_ns, 0));
	unsigned ready = 0;

	ppoll(events, SOURCE_COUNT, &timeout, NULL);
	for (int source = 0; source < SOURCE_COUNT; source++)
		ready |= events[source].revents ? 1u << source : 0;
	if (events[SOURCE_SIGNALS].revents)
		take_signals(live);
	if (events[SOURCE_COMMAND].revents)
		launch_update(live->launch);
	return ready;
}

bool live_wait(struct live *live, int input_fd, int64_t timeout_ns)
{
	int64_t deadline_ns = clock_now_ns() + timeout_ns;
	unsigned ready = 0;

	for (; !ready && timeout_ns > 0; timeout_ns = deadline_ns - clock_now_ns()) {
		if (!live->stopping && targets_are_gone(live->targets))
			live_stop(live);

		int64_t next_look_ns = targets_look(live->targets);

		ready = serve(live, input_fd, session_news_fd(live->session),
			      MIN(timeout_ns, next_look_ns));
	}
	return ready & 1u << SOURCE_INPUT;
}

bool live_finish(struct live *live, struct error *err)
{
	live_stop(live);

	bool finished = session_finish(live->session, err);

	session_get_totals(live->session, &live->totals);
	return targets_check_found(live->targets, err) &&
	       targets_check_threads(live->targets, live->totals.threads, err) && finished;
}

void live_say_notes(struct live *live)
{
	if (!live->options->quiet)
		live->notes_said = say_notes(live->notes, live->notes_said);
}

/* A command that ends before it can be sampled is no failure of sampler's. */
static bool was_too_brief(const struct live *live)
{
	const struct totals *totals = &live->totals;

	return live->start_ns && !totals_samples_with_stack(totals) &&
	       !totals->samples_by_loss[LOSS_DENIED] && !totals->samples_by_loss[LOSS_TRACED] &&
	       live->launch->has_ended && !live->options->thread_glob;
}

int live_end(struct live *live, const struct error *failure)
{
	if (failure)
		say_failure(failure);
	if (!live->launch)
		return failure ? failure_status(live) : EXIT_DONE;

	bool could_not_run = live->launch->has_ended && !live->start_ns;
	bool has_failed = failure && !could_not_run && !was_too_brief(live);

	while (has_command(live))
		serve(live, -1, -1, NS_PER_S);
	return has_failed ? EXIT_SAMPLER_FAILED : live->launch->status;
}
