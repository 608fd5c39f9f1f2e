#include <unistd.h>

#include "base/clock.h"
#include "cli/commands.h"
#include "cli/live.h"
#include "cli/outputs.h"
#include "cli/signals.h"
#include "cli/summary.h"
#include "cli/terminal.h"

#define PROGRESS_INTERVAL_NS (250 * NS_PER_MS)

struct recording {
	const struct options *options;
	struct live live;
	struct outputs *outputs;

	int enter_fd;
	bool shows_progress;
};

static void recording_deinit(struct recording *recording)
{
	outputs_destroy(recording->outputs);
	live_deinit(&recording->live);
}

static bool open_outputs(struct recording *recording, struct error *err)
{
	AUTO_FREE char *path = live_default_path(&recording->live),
		       *name = live_name(&recording->live);

	return outputs_open(recording->outputs, path, name, recording->live.notes, err);
}

static void say_new_notes(struct recording *recording)
{
	if (recording->shows_progress)
		progress_erase();
	live_say_notes(&recording->live);
}

static bool is_foreground(int fd)
{
	return tcgetpgrp(fd) == getpgrp();
}

static void show_progress(struct recording *recording)
{
	struct live *live = &recording->live;
	struct progress progress = {
		.elapsed_ns = clock_now_ns() - live->start_ns,
		.duration_ns = recording->options->duration_ns,
		.hint = recording->enter_fd < 0 ? "Ctrl-C stops." : "Enter or Ctrl-C stops.",
	};

	if (!recording->shows_progress || !is_foreground(STDERR_FILENO))
		return;
	if (live->stopping || (progress.duration_ns && progress.elapsed_ns > progress.duration_ns))
		progress.hint = "Finishing.";
	else if (!session_live_processes(live->session))
		progress.hint = "Waiting for a match.";
	session_get_totals(live->session, &live->totals);
	progress.samples = live->totals.samples;
	progress.size_bytes = outputs_size_bytes(recording->outputs);
	progress_show(&progress);
}

static void take_typing(struct recording *recording)
{
	char line[256];

	if (read(recording->enter_fd, line, sizeof(line)) > 0)
		live_stop(&recording->live);
	recording->enter_fd = -1;
}

/* With a command the terminal is the command's, so even notes wait for the summary. */
static void wait_for_the_end(struct recording *recording)
{
	struct live *live = &recording->live;

	recording->enter_fd = !live->launch && isatty(STDIN_FILENO) ? STDIN_FILENO : -1;
	recording->shows_progress =
		!live->launch && !recording->options->quiet && isatty(STDERR_FILENO);
	while (!session_is_over(live->session)) {
		if (!live->launch && notes_get(live->notes, live->notes_said))
			say_new_notes(recording);
		show_progress(recording);
		if (live_wait(live, is_foreground(recording->enter_fd) ? recording->enter_fd : -1,
			      PROGRESS_INTERVAL_NS))
			take_typing(recording);
	}
}

static void sum_up(struct recording *recording)
{
	const struct live *live = &recording->live;

	say_new_notes(recording);
	if (recording->options->quiet || !totals_samples_with_stack(&live->totals))
		return;
	summary_show(&live->totals, session_hotspots(live->session), recording->options->value);
	summary_suggest_children(&live->totals, targets_left_out(live->targets));
	outputs_show_summary(recording->outputs);
}

/* A further Ctrl-C saves what is still waiting for its server. */
static bool finish(struct recording *recording, struct error *err)
{
	bool finished = live_finish(&recording->live, err);
	AUTO_CLOSE int hurry_fd = signals_open_ending();

	return outputs_finish(recording->outputs, hurry_fd, finished, err);
}

static int run(const struct options *options)
{
	struct error err;
	int status = outputs_check_options(options, command_record.name);

	if (status != EXIT_DONE)
		return status;

	struct outputs *outputs = outputs_create(options, &err);

	if (!outputs) {
		say_failure(&err);
		return options->launch ? EXIT_SAMPLER_FAILED : EXIT_FAILED;
	}

	AUTO(recording_deinit)
	struct recording recording = { .options = options, .outputs = outputs };
	struct live *live = &recording.live;

	status = live_init(live, options, &command_record);
	if (status != EXIT_DONE)
		return status;
	if (!open_outputs(&recording, &err) || !live_start(live, outputs_sink(outputs), &err))
		return live_end(live, &err);
	wait_for_the_end(&recording);

	bool finished = finish(&recording, &err);

	sum_up(&recording);
	return live_end(live, finished ? NULL : &err);
}

const struct command command_record = {
	.name = "record",
	.bit = FOR_RECORD,
	.arguments = "[OPTION...] " TARGET_USAGE,
	.purpose = "record where a running process spends its time, without changing it",
	.examples =
		"  sudo sampler -p 1234 -d 30              30 seconds, into a pprof file\n"
		"  sudo sampler -p 1234 -o slow.html       a flame graph, until Enter or Ctrl-C\n"
		"  sudo sampler -p 1234 -d 5 -F 999        a close look\n"
		"  sudo sampler -n nginx -d 30             every process of that name\n"
		"  sudo sampler -n api --every 1m          a file for each minute\n"
		"  sampler -- make -j8                     a command and its children\n",
	.run = run,
};
