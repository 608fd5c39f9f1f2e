#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "attach/permit.h"
#include "base/clock.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/finding/census.h"
#include "cli/finding/names.h"
#include "cli/launching/users.h"
#include "cli/terminal.h"
#include "output/views/about.h"
#include "output/views/wording.h"

#define CPU_WINDOW_NS (200 * NS_PER_MS)

enum {
	CONTAINER_ID_LENGTH = 64,
	SHORT_ID_LENGTH = 12,
	WIDEST_USER = 16,
	WIDEST_RUNTIME = 24,
};

struct entry {
	pid_t pid;
	struct proc_stat stat;
	uid_t uid;
	char *user;
	int64_t clock_ns, clock_read_ns;
	double cpu_percent;
	struct survey survey;
	name_list names;
	bool in_container;
	char container_id[SHORT_ID_LENGTH + 1];
};

struct listing {
	VEC(struct entry) entries;
	size_t closed_count;
};

static void entry_deinit(struct entry *entry)
{
	free(entry->user);
	survey_deinit(&entry->survey);
	names_deinit(&entry->names);
}

static void listing_deinit(struct listing *listing)
{
	vec_each(entry, &listing->entries)
		entry_deinit(entry);
	vec_deinit(&listing->entries);
}

static bool differs_from_own(pid_t pid, const char *name)
{
	AUTO_FREE char *its_path = xasprintf("/proc/%d/%s", pid, name);
	AUTO_FREE char *own_path = xasprintf("/proc/self/%s", name);
	struct stat its, own;

	return stat(its_path, &its) == 0 && stat(own_path, &own) == 0 &&
	       (its.st_dev != own.st_dev || its.st_ino != own.st_ino);
}

/* A mount namespace alone proves nothing: systemd gives many services a private /tmp. */
static void find_container(struct entry *entry)
{
	pid_t tid = proc_live_thread(entry->pid);

	entry->in_container = differs_from_own(tid, "ns/pid") ||
			      (differs_from_own(tid, "ns/mnt") && differs_from_own(tid, "root"));

	AUTO_FREE char *groups = entry->in_container ? proc_read(tid, "cgroup", NULL) : NULL;

	/* Docker, Podman, containerd and CRI-O all name the cgroup after the container's id. */
	for (const char *next = groups; next && *next;) {
		size_t length = strspn(next, "0123456789abcdef");

		if (length == CONTAINER_ID_LENGTH)
			memcpy(entry->container_id, next, SHORT_ID_LENGTH);
		next += length ?: 1;
	}
}

static void read_clock(struct entry *entry)
{
	clockid_t clock;
	int64_t clock_ns = clock_getcpuclockid(entry->pid, &clock) ? -1 : clock_read_ns(clock);
	int64_t now_ns = clock_now_ns();

	if (entry->clock_read_ns && clock_ns > entry->clock_ns)
		entry->cpu_percent = 100.0 * (double)(clock_ns - entry->clock_ns) /
				     (double)(now_ns - entry->clock_read_ns);
	entry->clock_ns = clock_ns;
	entry->clock_read_ns = now_ns;
}

static void describe(struct entry *entry, struct surveyor *surveyor)
{
	AUTO_FREE char *status = proc_read(entry->pid, "status", NULL);
	const char *ids = proc_field(status, "Uid") ?: ""; /* The real one, then the effective. */

	entry->uid = (uid_t)strtoul(ids + strcspn(ids, " \t"), NULL, 10);

	AUTO(user_deinit) struct user user = user_find(entry->uid);

	entry->user = TAKE(user.name) ?: xasprintf("%u", entry->uid);
	survey_process(surveyor, entry->pid, &entry->survey);
	names_add_surveyed(&entry->names, &entry->survey);
	names_read(entry->pid, &entry->stat, &entry->names);
	find_container(entry);
}

static void list_permitted(struct listing *listing)
{
	AUTO(census_deinit) struct census census;

	census_init(&census);
	census_update(&census, true);
	vec_each(pid, &census.newcomers) {
		struct entry entry = { .pid = *pid, .stat = census_find(&census, *pid)->stat };
		struct error err;

		if (*pid == getpid() || !census_has_user_code(&entry.stat))
			continue;
		if (permit_check(*pid, "", &err)) {
			read_clock(&entry);
			vec_push(&listing->entries, entry);
		} else if (census_is_alive(*pid, entry.stat.start_ticks, &entry.stat)) {
			listing->closed_count++;
		}
	}
}

static int compare_entries(const void *left, const void *right)
{
	const struct entry *a = left, *b = right;

	return COMPARE((int64_t)(b->cpu_percent * 10 + 0.5), (int64_t)(a->cpu_percent * 10 + 0.5))
		       ?: COMPARE(a->pid, b->pid);
}

static void gather(struct listing *listing)
{
	struct surveyor *surveyor = surveyor_create();
	size_t kept = 0;

	list_permitted(listing);

	struct timespec until = timespec_from_ns(clock_now_ns() + CPU_WINDOW_NS);

	vec_each(entry, &listing->entries)
		describe(entry, surveyor);
	surveyor_destroy(surveyor);
	clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL);
	vec_each(entry, &listing->entries) {
		read_clock(entry);
		if (census_is_alive(entry->pid, entry->stat.start_ticks, &entry->stat))
			listing->entries.items[kept++] = *entry;
		else
			entry_deinit(entry);
	}
	listing->entries.count = kept;
	vec_sort(&listing->entries, compare_entries);
}

/* -n takes a comma for the end of a name. */
static const char *best_name(const struct entry *entry)
{
	vec_each(name, &entry->names) {
		if (!strchr(*name, ','))
			return *name;
	}
	return entry->stat.name;
}

static char *runtime_text(const struct survey *survey)
{
	return xasprintf("%s%s%s", survey->runtime ?: "native", *survey->version ? " " : "",
			 survey->version);
}

static void add_cell(struct buffer *out, const char *text, size_t width)
{
	buffer_printf(out, "%*s  ", (int)(width - wording_add_fitted(out, text, width)), "");
}

static void add_table(struct buffer *out, const struct listing *listing)
{
	size_t user_width = strlen("USER"), runtime_width = strlen("RUNTIME");

	vec_each(entry, &listing->entries) {
		AUTO_FREE char *runtime = runtime_text(&entry->survey);

		user_width = MIN(MAX(user_width, strlen(entry->user)), WIDEST_USER);
		runtime_width = MIN(MAX(runtime_width, strlen(runtime)), WIDEST_RUNTIME);
	}
	buffer_printf(out, "%7s  %-*s  %6s  %7s  %-*s  %-*s  NAME\n", "PID", (int)user_width,
		      "USER", "CPU%", "THREADS", (int)runtime_width, "RUNTIME", SHORT_ID_LENGTH,
		      "CONTAINER");
	vec_each(entry, &listing->entries) {
		AUTO_FREE char *runtime = runtime_text(&entry->survey);
		const char *answer = entry->in_container ? "yes" : "-";

		buffer_printf(out, "%7d  ", entry->pid);
		add_cell(out, entry->user, user_width);
		buffer_printf(out, "%6.1f  %7d  ", entry->cpu_percent, (int)entry->stat.threads);
		add_cell(out, runtime, runtime_width);
		add_cell(out, *entry->container_id ? entry->container_id : answer, SHORT_ID_LENGTH);
		text_add_printable(out, best_name(entry));
		buffer_add_byte(out, '\n');
	}
}

static void add_json_entry(struct buffer *out, const struct entry *entry)
{
	buffer_printf(out,
		      "{\"pid\":%d,\"parent\":%d,\"uid\":%u,\"cpu_percent\":%.1f,\"threads\":%d,"
		      "\"in_container\":%s",
		      entry->pid, entry->stat.parent, entry->uid, entry->cpu_percent,
		      (int)entry->stat.threads, entry->in_container ? "true" : "false");
	json_add_next_member(out, "container_id", entry->container_id);
	json_add_next_member(out, "user", entry->user);
	json_add_next_member(out, "runtime", entry->survey.runtime ?: "native");
	json_add_next_member(out, "version", entry->survey.version);
	json_add_next_member(out, "name", best_name(entry));
	buffer_add_text(out, ",\"names\":[");
	vec_each(name, &entry->names) {
		buffer_add_text(out, name == entry->names.items ? "" : ",");
		text_add_json(out, *name);
	}
	buffer_add_text(out, "]}");
}

static void add_json(struct buffer *out, const struct listing *listing)
{
	buffer_add_text(out, "{\"processes\":[");
	vec_each(entry, &listing->entries) {
		buffer_add_text(out, entry == listing->entries.items ? "\n" : ",\n");
		add_json_entry(out, entry);
	}
	buffer_printf(out, "\n],\"left_out\":%zu}\n", listing->closed_count);
}

static int run(const struct options *options)
{
	AUTO(listing_deinit) struct listing listing = { 0 };
	AUTO(buffer_deinit) struct buffer text = { 0 };
	struct error err;
	pid_t own_pid;

	if (options->operands.count) {
		error_set(&err, "ps takes no '%s'. Pipe it into grep", options->operands.items[0]);
		return say_wrong_usage("ps", &err);
	}
	if (!permit_find_process(getpid(), &own_pid, &err))
		return say_failure(&err);
	gather(&listing);
	(options->json ? add_json : add_table)(&text, &listing);
	if (!print_result(&text, &err))
		return say_failure(&err);
	if (listing.closed_count)
		say("note: left out %zu that may not be traced. %s'sampler dump -p PID' says why",
		    listing.closed_count, geteuid() ? "Use sudo to see all; " : "");
	return EXIT_DONE;
}

const struct command command_ps = {
	.name = "ps",
	.bit = FOR_PS,
	.arguments = "[--json]",
	.purpose = "list what can be profiled, the busiest first, without stopping anything",
	.examples = "  sudo sampler ps | head       the busiest processes and their runtimes\n"
		    "  sudo sampler ps --json       with every name that -n would match\n",
	.run = run,
};
