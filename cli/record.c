#include <ctype.h>
#include <poll.h>
#include <signal.h>
#include <unistd.h>

#include "base/clock.h"
#include "cli/commands.h"
#include "cli/recording/session.h"
#include "cli/signals.h"
#include "cli/summary.h"
#include "cli/targets.h"
#include "cli/terminal.h"
#include "output/format.h"
#include "output/output.h"
#include "profile/tee.h"

enum {
	PROGRESS_INTERVAL_MS = 250
};

struct recording {
	const struct options *options;
	struct notes *notes;
	size_t notes_said;
	pid_list pids;

	VEC(char *) paths;
	VEC(struct sink *) outputs;
	struct sink *tee;

	struct session *session;
	struct totals totals;
	int signal_fd, enter_fd;
	int64_t start_ns;
	bool shows_progress, stopping;
};

static void recording_deinit(struct recording *recording)
{
	session_destroy(recording->session);
	sink_destroy(recording->tee);
	vec_each(output, &recording->outputs)
		sink_destroy(*output);
	vec_each(path, &recording->paths)
		free(*path);
	vec_deinit(&recording->outputs);
	vec_deinit(&recording->paths);
	vec_deinit(&recording->pids);
	notes_destroy(recording->notes);
	cleanup_close(&recording->signal_fd);
}

static char *default_path(pid_t pid, const char *format)
{
	struct proc_stat stat = { 0 };
	time_t now = time(NULL);
	char when[32];

	proc_stat_read(pid, &stat);
	for (char *each = stat.name; *each; each++) {
		if (!isalnum((unsigned char)*each) && !strchr("._-", *each))
			*each = '_';
	}
	strftime(when, sizeof(when), "%Y%m%d-%H%M%S", localtime(&now));
	return xasprintf("sampler-%s-%d-%s%s", *stat.name ? stat.name : "process", pid, when,
			 format_named(format ?: "pprof", &(struct error){ 0 })->suffixes[0]);
}

static bool open_outputs(struct recording *recording, struct error *err)
{
	const struct options *options = recording->options;

	vec_each(path, &options->outputs)
		vec_push(&recording->paths, xstrdup(*path));
	if (!recording->paths.count)
		vec_push(&recording->paths,
			 default_path(recording->pids.items[0], options->format));
	vec_each(path, &recording->paths) {
		struct sink *output = output_open(*path, options->format, recording->notes, err);

		if (!output)
			return false;
		vec_push(&recording->outputs, output);
	}
	if (!output_check_distinct(recording->outputs.items, recording->outputs.count, err))
		return false;
	recording->tee = tee_create(recording->outputs.items, recording->outputs.count);
	return true;
}

static void say_new_notes(struct recording *recording)
{
	if (recording->shows_progress)
		progress_erase();
	if (!recording->options->quiet)
		recording->notes_said = say_notes(recording->notes, recording->notes_said);
}

static bool is_foreground(int fd)
{
	return tcgetpgrp(fd) == getpgrp();
}

static void show_progress(struct recording *recording)
{
	struct progress progress = {
		.elapsed_ns = clock_now_ns() - recording->start_ns,
		.duration_ns = recording->options->duration_ns,
		.hint = recording->enter_fd < 0 ? "Ctrl-C stops." : "Enter or Ctrl-C stops.",
	};

	if (!recording->shows_progress || !is_foreground(STDERR_FILENO))
		return;
	if (recording->stopping ||
	    (progress.duration_ns && progress.elapsed_ns > progress.duration_ns))
		progress.hint = "Finishing.";
	session_get_totals(recording->session, &recording->totals);
	progress.samples = recording->totals.samples;
	vec_each(output, &recording->outputs)
		progress.size_bytes += output_size_bytes(*output);
	progress_show(&progress);
}

static void stop(struct recording *recording)
{
	recording->stopping = true;
	session_stop(recording->session);
}

static void take_signals(struct recording *recording)
{
	for (int signal; (signal = signals_take(recording->signal_fd));) {
		if (signal == SIGTSTP) {
			session_suspend(recording->session);
		} else {
			session_hurry(recording->session);
			stop(recording);
		}
	}
}

static void take_typing(struct recording *recording)
{
	char line[256];

	if (read(recording->enter_fd, line, sizeof(line)) > 0)
		stop(recording);
	recording->enter_fd = -1;
}

static void wait_for_the_end(struct recording *recording)
{
	while (!session_is_over(recording->session)) {
		struct pollfd events[] = {
			{ is_foreground(recording->enter_fd) ? recording->enter_fd : -1, POLLIN,
			  0 },
			{ recording->signal_fd, POLLIN, 0 },
			{ session_news_fd(recording->session), POLLIN, 0 },
		};

		if (!session_live_processes(recording->session))
			stop(recording);
		if (notes_get(recording->notes, recording->notes_said))
			say_new_notes(recording);
		show_progress(recording);
		poll(events, ARRAY_SIZE(events), PROGRESS_INTERVAL_MS);
		if (events[0].revents)
			take_typing(recording);
		take_signals(recording);
	}
}

static bool start(struct recording *recording, struct error *err)
{
	recording->signal_fd = signals_open();
	recording->enter_fd = isatty(STDIN_FILENO) ? STDIN_FILENO : -1;
	recording->shows_progress = !recording->options->quiet && isatty(STDERR_FILENO);
	recording->session =
		session_create(recording->options, false, recording->tee, recording->notes);
	vec_each(pid, &recording->pids) {
		if (!session_add(recording->session, *pid, err))
			return false;
	}
	recording->start_ns = clock_now_ns();
	return session_start(recording->session, err);
}

static void sum_up(struct recording *recording)
{
	say_new_notes(recording);
	session_get_totals(recording->session, &recording->totals);
	if (recording->options->quiet || !totals_samples_with_stack(&recording->totals))
		return;
	summary_show(&recording->totals, session_hotspots(recording->session),
		     recording->options->value);
	for (size_t i = 0; i < recording->outputs.count; i++) {
		if (output_is_published(recording->outputs.items[i]))
			summary_show_output(recording->paths.items[i], recording->outputs.items[i]);
	}
}

static int run(const struct options *options)
{
	AUTO(recording_deinit)
	struct recording recording = {
		.options = options,
		.notes = notes_create(),
		.signal_fd = -1,
	};
	struct error err;
	int status =
		session_check_options(options, "record")
			?: targets_resolve(options, "record", recording.notes, &recording.pids);

	if (status != EXIT_DONE)
		return status;
	if (!open_outputs(&recording, &err))
		return say_failure(&err);
	if (!start(&recording, &err)) {
		session_finish(recording.session, &(struct error){ 0 });
		return say_failure(&err);
	}
	wait_for_the_end(&recording);

	bool finished = session_finish(recording.session, &err);

	sum_up(&recording);
	return finished ? EXIT_DONE : say_failure(&err);
}

const struct command command_record = {
	.name = "record",
	.bit = FOR_RECORD,
	.arguments = "-p PID [OPTION...]",
	.purpose = "record where a running process spends its time, without changing it",
	.examples = "  sudo sampler -p 1234 -d 30              30 seconds, into a pprof file\n"
		    "  sudo sampler -p 1234 -o slow.pb.gz      until Enter or Ctrl-C\n"
		    "  sudo sampler -p 1234 -d 5 -F 999        a close look\n",
	.run = run,
};
