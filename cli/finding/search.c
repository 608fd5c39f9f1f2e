#include "cli/finding/search.h"

#include <unistd.h>

#include "base/clock.h"

/* A fork has its parent's names until its exec, which is given this long to come. */
#define FORK_GRACE_NS (50 * NS_PER_MS)
#define FINE_GRID_NS (20 * NS_PER_MS)
#define COARSE_GRID_NS (200 * NS_PER_MS)
#define OLD_INTERVAL_NS NS_PER_S
/* A runtime has settled on its names by this age. */
#define SETTLED_NS (10 * NS_PER_S)

enum {
	OLD_READS_PER_S = 100,
	OFFERED_NAMES = 5,
};

static bool is_sudo(const char *name)
{
	return strcmp(name, "sudo") == 0 || strcmp(name, "sudo-rs") == 0 ||
	       strcmp(name, "doas") == 0;
}

void search_init(struct search *search, const char *const *lists, size_t count, bool once)
{
	struct proc_stat stat;

	*search = (struct search){ .grace_ns = once ? INT64_MIN : FORK_GRACE_NS };
	for (size_t i = 0; i < count; i++) {
		for (const char *next = lists[i]; *next; next += *next == ',') {
			names_add(&search->wanted, next, strcspn(next, ","));
			next += strcspn(next, ",");
		}
	}
	vec_push(&search->own, getpid());
	for (pid_t pid = getppid(); pid && proc_stat_read(pid, &stat); pid = stat.parent) {
		if (is_sudo(stat.name))
			vec_push(&search->own, pid);
	}
}

void search_deinit(struct search *search)
{
	names_deinit(&search->wanted);
	names_deinit(&search->found);
	vec_deinit(&search->own);
}

bool search_is_own(const struct search *search, pid_t pid)
{
	vec_each(own, &search->own) {
		if (*own == pid)
			return true;
	}
	return false;
}

static bool read_resident(const struct search *search, const struct resident *resident,
			  struct proc_stat *stat_out)
{
	return census_has_user_code(&resident->stat) && !search_is_own(search, resident->pid) &&
	       census_is_alive(resident->pid, resident->stat.start_ticks, stat_out);
}

static int64_t age_ns(const struct resident *resident)
{
	int64_t tick_ns = NS_PER_S / sysconf(_SC_CLK_TCK);

	return clock_read_ns(CLOCK_BOOTTIME) - (int64_t)resident->stat.start_ticks * tick_ns;
}

/* It is costly, and the runtimes whose names no command line gives away all have helper threads. */
static void add_runtime_names(struct surveyor *surveyor, pid_t pid, const struct proc_stat *stat,
			      name_list *names)
{
	AUTO(survey_deinit) struct survey survey = { 0 };

	if (stat->threads > 1 && survey_process(surveyor, pid, &survey))
		names_add_surveyed(names, &survey);
}

/* A surveyor lasts for one pass only, since it keeps strangers' files open. */
static void end_pass(struct surveyor **surveyor)
{
	surveyor_destroy(*surveyor);
}

static bool is_match(struct search *search, struct surveyor *surveyor, struct resident *resident)
{
	AUTO(names_deinit) name_list names = { 0 };
	struct proc_stat stat;
	bool matched = false;

	if (!read_resident(search, resident, &stat))
		return false;
	if ((stat.flags & PROC_FLAG_FORKED_WITHOUT_EXEC) && age_ns(resident) < search->grace_ns)
		return false;
	names_read(resident->pid, &stat, &names);

	uint64_t shape = hash_combine(hash_text(stat.name), stat.threads > 1);

	if (shape != resident->surveyed_as)
		add_runtime_names(surveyor, resident->pid, &stat, &names);
	resident->surveyed_as = age_ns(resident) > SETTLED_NS ? shape : 0;
	vec_each(name, &search->wanted) {
		if (names_have(&names, *name)) {
			names_add(&search->found, *name, strlen(*name));
			matched = true;
		}
	}
	return matched;
}

/* Times are rounded up to a grid, so that one pass over the residents serves many. */
static int64_t next_due_ns(const struct census *census, const struct resident *resident)
{
	int64_t crowded_ns = (int64_t)census->residents.count * (NS_PER_S / OLD_READS_PER_S);
	int64_t longest_ns = MAX(OLD_INTERVAL_NS, crowded_ns);

	/* The PID spreads the old ones out, so that they do not all fall due together. */
	longest_ns -= (int64_t)(hash_u64(resident->pid) % (uint64_t)(longest_ns / 2));

	int64_t interval_ns = MIN(age_ns(resident) / 2, longest_ns);
	int64_t grid_ns = interval_ns < COARSE_GRID_NS ? FINE_GRID_NS : COARSE_GRID_NS;

	return ((census->updated_ns + interval_ns) / grid_ns + 1) * grid_ns;
}

static void examine(struct search *search, struct surveyor *surveyor, const struct census *census,
		    struct resident *resident, pid_list *matches)
{
	if (resident->due_ns <= census->updated_ns) {
		resident->due_ns = next_due_ns(census, resident);
		if (is_match(search, surveyor, resident)) {
			resident->due_ns = INT64_MAX;
			vec_push(matches, resident->pid);
		}
	}
	search->due_ns = MIN(search->due_ns, resident->due_ns);
}

void search_run(struct search *search, const struct census *census, pid_list *matches)
{
	if (!search->wanted.count)
		return;

	AUTO(end_pass) struct surveyor *surveyor = surveyor_create();

	if (census->updated_ns < search->due_ns) {
		vec_each(pid, &census->newcomers)
			examine(search, surveyor, census, census_find(census, *pid), matches);
		return;
	}
	search->due_ns = INT64_MAX;
	map_each(slot, &census->residents)
		examine(search, surveyor, census, slot->pointer, matches);
}

struct offer {
	const char *name;
	int distance;
};

static int compare_offers(const void *left, const void *right)
{
	const struct offer *a = left, *b = right;

	return COMPARE(a->distance, b->distance) ?: strcmp(a->name, b->name);
}

/* One name for each process is enough: its nearest. */
static void add_nearest_name(const struct search *search, struct surveyor *surveyor,
			     const struct resident *resident, const char *wanted, name_list *near)
{
	AUTO(names_deinit) name_list names = { 0 };
	struct offer best = { NULL, INT32_MAX };
	struct proc_stat stat;

	if (!read_resident(search, resident, &stat))
		return;
	names_read(resident->pid, &stat, &names);
	add_runtime_names(surveyor, resident->pid, &stat, &names);
	vec_each(name, &names) {
		int distance = names_distance(wanted, *name);

		if (distance >= 0 && distance < best.distance && strcmp(wanted, *name) != 0 &&
		    (!strchr(*name, '/') || strchr(wanted, '/')))
			best = (struct offer){ *name, distance };
	}
	if (best.name)
		names_add(near, best.name, strlen(best.name));
}

void search_describe_miss(const struct search *search, const struct census *census,
			  const char *name, struct buffer *out)
{
	AUTO(end_pass) struct surveyor *surveyor = surveyor_create();
	AUTO(names_deinit) name_list near = { 0 };
	VEC(struct offer) offers = { 0 };

	map_each(slot, &census->residents)
		add_nearest_name(search, surveyor, slot->pointer, name, &near);
	vec_each(each, &near)
		vec_push(&offers, { *each, names_distance(name, *each) });
	vec_sort(&offers, compare_offers);
	buffer_printf(out, "no process is named '%s'", name);
	for (size_t i = 0; i < MIN(offers.count, OFFERED_NAMES); i++)
		buffer_printf(out, "%s'%s'", i ? ", " : ". Near names: ", offers.items[i].name);
	if (name[strspn(name, "0123456789")] == '\0')
		buffer_printf(out, ". For a PID, use -p %s", name);
	vec_deinit(&offers);
}
