#include "cli/targets.h"

#include <errno.h>
#include <unistd.h>

#include "attach/permit.h"
#include "base/clock.h"
#include "base/text.h"
#include "cli/finding/family.h"
#include "cli/finding/search.h"
#include "cli/finding/thread_glob.h"
#include "cli/outputs.h"
#include "cli/terminal.h"

#define NAME_INTERVAL_NS (20 * NS_PER_MS)
#define CHILD_INTERVAL_NS (4 * NS_PER_MS)
#define MEASURE_INTERVAL_NS (500 * NS_PER_MS)

enum {
	NOTED_REFUSALS = 3
};

struct targets {
	const struct options *options;
	const struct launch *launch;
	struct notes *notes;
	struct session *session;
	char *command_line;
	bool once, follows, concluded;

	struct census census;
	struct search search;
	struct family family; /* Without `follows`, it is only for the summary's advice. */
	int64_t family_cpu_ns, measure_ns, end_ns;

	pid_list waiting; /* For the session. */
	pid_t first;
	size_t refusals;
	struct error refusal;	     /* The first. */
	struct buffer thread_advice; /* Empty if --thread had a match at the start. */
};

static bool check_launch(const struct options *options, const char *command_name, struct error *err)
{
	if (!*options->launch)
		return error_set(err, "no command follows --");
	if (options->pids.count || options->names.count)
		return error_set(err, "give either a command, or -p and -n, but not both");
	if (strcmp(command_name, "dump") == 0)
		return error_set(err, "a command that has only just begun has no stacks to show. "
				      "Start it, then name it with -p or -n");
	vec_each(path, &options->outputs) {
		if (strcmp(*path, "-") == 0)
			return error_set(err, "standard output is the command's. Give -o a file");
	}
	return true;
}

static bool check_usage(const struct options *options, const char *command_name, struct error *err)
{
	if (options->operands.count)
		return error_set(err,
				 "'%s' is neither a command nor an option. Name a process with -p "
				 "PID or -n NAME, or put a program to run after --",
				 options->operands.items[0]);
	vec_each(list, &options->names) {
		if (!(*list)[strspn(*list, ",")])
			return error_set(err, "--name: no name was given");
	}
	if (options->launch)
		return check_launch(options, command_name, err);
	return options->pids.count || options->names.count ||
	       error_set(err, "there is nothing to look at. Name a process with -p PID or -n NAME, "
			      "or put a program to run after --");
}

int targets_check_options(const struct options *options, const char *command_name)
{
	struct error err;

	return check_usage(options, command_name, &err) ? EXIT_DONE
							: say_wrong_usage(command_name, &err);
}

/* As the user would type it again. */
static char *own_command_line(void)
{
	struct buffer line = { 0 };
	size_t size = 0;
	AUTO_FREE char *words = proc_read(getpid(), "cmdline", &size);

	for (size_t at = 0; at < size; at += strlen(words + at) + 1) {
		if (at)
			buffer_add_byte(&line, ' ');
		text_add_shell_word(&line, words + at);
	}
	return buffer_take(&line);
}

struct targets *targets_create(const struct options *options, const struct launch *launch,
			       bool once, struct notes *notes)
{
	struct targets *targets = xmalloc(sizeof(*targets));

	*targets = (struct targets){
		.options = options,
		.launch = launch,
		.notes = notes,
		.command_line = own_command_line(),
		.once = once,
		.follows = options->children || launch,
	};
	census_init(&targets->census);
	family_init(&targets->family, options->children && !launch && !once);
	search_init(&targets->search, options->names.items, options->names.count, once);
	return targets;
}

void targets_destroy(struct targets *targets)
{
	if (!targets)
		return;
	census_deinit(&targets->census);
	search_deinit(&targets->search);
	family_deinit(&targets->family);
	vec_deinit(&targets->waiting);
	buffer_deinit(&targets->thread_advice);
	free(targets->command_line);
	free(targets);
}

static void refuse(struct targets *targets, const struct error *why)
{
	if (!targets->refusals++)
		targets->refusal = *why;
	if (targets->refusals <= NOTED_REFUSALS)
		notes_add(targets->notes, "left out: %s", why->text);
	else
		notes_add(targets->notes, "more processes were left out that may not be traced");
}

/* For one that the user did not give by PID, so that its end is no error. */
static void take(struct targets *targets, struct resident *resident)
{
	struct proc_stat stat;
	struct error err = { 0 };

	if (resident->is_taken || search_is_own(&targets->search, resident->pid))
		return;
	resident->is_taken = true;

	bool permitted = permit_check(resident->pid, targets->command_line, &err);

	/* Afterwards, since a process that exits during the check looks forbidden. */
	if (!census_is_alive(resident->pid, resident->stat.start_ticks, &stat))
		return;
	if (permitted)
		vec_push(&targets->waiting, resident->pid);
	else if (err.code != ESRCH)
		refuse(targets, &err);
}

static void find(struct targets *targets, bool is_first_time)
{
	const struct census *census = &targets->census;
	pid_list matches = { 0 }, descendants = { 0 };

	search_run(&targets->search, census, &matches);
	vec_each(pid, &matches) {
		take(targets, census_find(census, *pid));
		family_found(&targets->family, census_find(census, *pid));
	}
	family_grow(&targets->family, census, is_first_time || matches.count, &descendants);
	for (size_t i = 0; targets->follows && i < descendants.count; i++)
		take(targets, census_find(census, descendants.items[i]));
	vec_deinit(&matches);
	vec_deinit(&descendants);
}

static bool take_given(struct targets *targets, pid_t id, struct error *err)
{
	pid_t pid;

	if (!permit_find_process(id, &pid, err) || !permit_check(pid, targets->command_line, err))
		return false;
	if (pid != id)
		notes_add(targets->notes, "%d is a thread of process %d, which is taken as a whole",
			  id, pid);
	pid_list_add_once(&targets->waiting, pid);
	return true;
}

static void found_family(struct targets *targets, pid_t pid)
{
	struct resident *resident = census_find(&targets->census, pid);

	if (!resident)
		return;
	resident->is_taken = true;
	family_found(&targets->family, resident);
}

bool targets_resolve(struct targets *targets, struct error *err)
{
	const struct options *options = targets->options;
	pid_t own_pid;

	if (!permit_find_process(getpid(), &own_pid, err) ||
	    (targets->launch && !take_given(targets, targets->launch->command, err)))
		return false;
	vec_each(id, &options->pids) {
		if (!take_given(targets, *id, err))
			return false;
	}
	if (targets->follows || options->names.count || !(targets->once || options->quiet))
		census_update(&targets->census, true);
	if (targets->launch)
		found_family(targets, targets->launch->supervisor);
	vec_each(pid, &targets->waiting)
		found_family(targets, *pid);
	find(targets, true);
	if (targets->waiting.count)
		targets->first = targets->waiting.items[0];
	else if (targets->once || targets->refusals)
		return targets_check_found(targets, err);
	return true;
}

pid_t targets_first(const struct targets *targets)
{
	return targets->first;
}

/* Fails only if it could add none. */
static bool add_waiting(struct targets *targets, struct error *err)
{
	bool added = !targets->waiting.count;

	vec_each(pid, &targets->waiting) {
		if (session_add(targets->session, *pid, err)) {
			targets->first = targets->first ?: *pid;
			added = true;
		} else if (err->code && err->code != ESRCH && err->code != ENOENT) {
			refuse(targets, err);
		}
	}
	targets->waiting.count = 0;
	return added;
}

static void explain_thread_glob(struct targets *targets)
{
	const char *glob = targets->options->thread_glob;
	AUTO_FREE char *cut = thread_glob_for_kernel(glob);
	/* A command that has not begun has no threads of its own. */
	const pid_list *pids = targets->launch ? &(pid_list){ 0 } : &targets->waiting;

	if (strcmp(cut, glob) != 0)
		notes_add(targets->notes,
			  "the kernel keeps %d bytes of a thread's name, so --thread takes every "
			  "thread whose name begins with '%s'",
			  KERNEL_NAME_LENGTH, cut);
	if (thread_glob_describe_miss(glob, pids, &targets->thread_advice) && pids->count &&
	    !targets->once && !targets->options->quiet)
		say("waiting for a thread named %s. %s", glob,
		    buffer_text(&targets->thread_advice));
}

bool targets_attach(struct targets *targets, struct session *session, struct error *err)
{
	int64_t duration_ns = targets->options->duration_ns;

	targets->session = session;
	targets->end_ns = duration_ns ? clock_now_ns() + duration_ns : INT64_MAX;
	if (targets->options->thread_glob)
		explain_thread_glob(targets);
	return add_waiting(targets, err) || !targets->options->pids.count;
}

static void measure(struct targets *targets)
{
	targets->family_cpu_ns = family_measure_cpu_ns(&targets->family, &targets->census);
	targets->measure_ns = clock_now_ns() + MEASURE_INTERVAL_NS;
	if (targets->follows && !targets->options->thread_glob)
		session_expect_cpu(targets->session, targets->family_cpu_ns);
}

static void look(struct targets *targets, bool thorough)
{
	census_update(&targets->census, thorough);
	find(targets, false);
	add_waiting(targets, &(struct error){ 0 });
}

static int64_t look_interval_ns(const struct targets *targets)
{
	int64_t half_period_ns = NS_PER_S / 2 / (targets->options->rate_hz ?: DEFAULT_RATE_HZ);

	return targets->follows ? MAX(MIN(half_period_ns, CHILD_INTERVAL_NS), NS_PER_MS)
				: NAME_INTERVAL_NS;
}

int64_t targets_look(struct targets *targets)
{
	int64_t now_ns = clock_now_ns(), interval_ns = look_interval_ns(targets);

	if (targets->once || targets->concluded)
		return INT64_MAX;
	/* The session ends by itself, and what is noted after that does not reach the profile. */
	if (targets->end_ns - now_ns <= NAME_INTERVAL_NS) {
		targets_conclude(targets);
		return INT64_MAX;
	}
	if (!targets->follows && !targets->options->names.count)
		return targets->end_ns - now_ns - NAME_INTERVAL_NS;
	look(targets, false);
	if (now_ns >= targets->measure_ns)
		measure(targets);
	return interval_ns;
}

bool targets_are_gone(struct targets *targets)
{
	const struct options *options = targets->options;

	if (targets->launch && (targets->launch->is_running || !options->children))
		return !targets->launch->is_running;
	if (session_live_processes(targets->session) ||
	    (options->names.count &&
	     (!targets->first || options->duration_ns || outputs_window_ns(options))))
		return false;
	if (!targets->once && (targets->follows || options->names.count))
		look(targets, true);
	return !session_live_processes(targets->session);
}

static void note_survivors(struct targets *targets)
{
	struct proc_stat stat;
	size_t count = 0;

	vec_each(member, &targets->family.members)
		count += member->pid != targets->launch->supervisor &&
			 census_is_alive(member->pid, member->start_ticks, &stat);
	if (count)
		notes_add(targets->notes,
			  "the command left %zu process%s running. With --children the recording "
			  "goes on until the last has ended",
			  count, count == 1 ? "" : "es");
}

void targets_conclude(struct targets *targets)
{
	if (targets->concluded)
		return;
	targets->concluded = true;
	if (!targets->once && targets->census.listed_ns) {
		look(targets, true);
		/* Time used after the end was not missed. */
		if (!targets->follows || clock_now_ns() < targets->end_ns)
			measure(targets);
	}
	if (targets->launch && targets->launch->has_ended && !targets->options->children)
		note_survivors(targets);
	vec_each(name, &targets->search.wanted) {
		AUTO(buffer_deinit) struct buffer text = { 0 };

		if (!targets->first || names_have(&targets->search.found, *name))
			continue;
		search_describe_miss(&targets->search, &targets->census, *name, &text);
		notes_add(targets->notes, "%s", buffer_text(&text));
	}
}

bool targets_check_found(const struct targets *targets, struct error *err)
{
	AUTO(buffer_deinit) struct buffer text = { 0 };

	if (targets->first)
		return true;
	if (targets->refusals) {
		*err = targets->refusal;
		return false;
	}
	vec_each(name, &targets->search.wanted) {
		search_describe_miss(&targets->search, &targets->census, *name, &text);
		buffer_add_text(&text, "; ");
	}
	return error_set(err, "%ssee 'sampler ps'", buffer_text(&text));
}

bool targets_check_threads(const struct targets *targets, int64_t thread_count, struct error *err)
{
	const struct buffer *advice = &targets->thread_advice;

	if (thread_count || !targets->options->thread_glob)
		return true;
	error_set(err, "no thread's name matched '%s'", targets->options->thread_glob);
	return advice->size && error_advise(err, "%.*s", (int)advice->size, advice->bytes);
}

struct left_out targets_left_out(const struct targets *targets)
{
	if (targets->follows || targets->options->thread_glob)
		return (struct left_out){ 0 };
	return (struct left_out){ targets->family.descendant_count, targets->family_cpu_ns };
}
