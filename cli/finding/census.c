#include "cli/finding/census.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/clock.h"

#define LISTING_INTERVAL_NS NS_PER_S
/* After a pause this long the ids may have gone all the way round. */
#define LONG_PAUSE_NS (5 * NS_PER_S)

enum {
	MOST_PROBES = 1024,
	LISTING_NS_PER_PROCESS = 500 * 1000, /* Keeps listings to about 0.1% of a core. */
};

void census_init(struct census *census)
{
	*census = (struct census){
		.directory = open("/proc", O_RDONLY | O_DIRECTORY | O_CLOEXEC),
		.load_fd = open("/proc/loadavg", O_RDONLY | O_CLOEXEC),
	};
}

void census_deinit(struct census *census)
{
	map_each(slot, &census->residents)
		free(slot->pointer);
	map_deinit(&census->residents);
	vec_deinit(&census->newcomers);
	cleanup_close(&census->directory);
	cleanup_close(&census->load_fd);
}

struct resident *census_find(const struct census *census, pid_t pid)
{
	return map_get_pointer(&census->residents, pid);
}

bool census_read_again(pid_t pid, uint64_t start_ticks, struct proc_stat *stat_out)
{
	return proc_stat_read(pid, stat_out) && stat_out->start_ticks == start_ticks;
}

bool census_has_user_code(const struct proc_stat *stat)
{
	return !(stat->flags & PROC_FLAG_KERNEL_THREAD) &&
	       (!(stat->flags & PROC_FLAG_EXITING) || stat->threads > 1);
}

bool census_is_alive(pid_t pid, uint64_t start_ticks, struct proc_stat *stat_out)
{
	return census_read_again(pid, start_ticks, stat_out) && census_has_user_code(stat_out);
}

/* 0 where the kernel, or a sandbox that imitates one, does not tell. */
static pid_t read_last_id(const struct census *census)
{
	char text[128] = { 0 };
	const char *last =
		pread(census->load_fd, text, sizeof(text) - 1, 0) > 0 ? strrchr(text, ' ') : NULL;

	return last ? (pid_t)strtol(last, NULL, 10) : 0;
}

static void forget(struct census *census, pid_t pid)
{
	struct resident *resident = census_find(census, pid);

	if (resident)
		map_remove(&census->residents, pid);
	free(resident);
}

static void visit(struct census *census, pid_t pid)
{
	const struct resident *known = census_find(census, pid);
	struct resident resident = {
		.pid = pid,
		.seen_ns = census->listed_ns ? census->updated_ns : 0,
		.listing = census->listings,
	};
	clockid_t clock;

	/* /proc answers for a thread's id too, but only a process has a process's clock. */
	if (clock_getcpuclockid(pid, &clock) || !proc_stat_read(pid, &resident.stat)) {
		forget(census, pid);
	} else if (!known || known->stat.start_ticks != resident.stat.start_ticks) {
		forget(census, pid);
		map_put_pointer(&census->residents, pid, xmemdup(&resident, sizeof(resident)));
		vec_push(&census->newcomers, pid);
	}
}

static bool range_has(struct id_range range, pid_t id)
{
	return range.after <= range.last ? id > range.after && id <= range.last
					 : id > range.after || id <= range.last;
}

static bool range_is_short(struct id_range range)
{
	return range.last && range.after <= range.last && range.last - range.after <= MOST_PROBES;
}

/* Known processes are read again only if their ids may have been reused. */
static void list_all(struct census *census, struct id_range reused)
{
	pid_list ids = { 0 };

	census->listings++;
	proc_list_ids(census->directory, &ids);
	vec_each(id, &ids) {
		struct resident *known = census_find(census, *id);

		if (known)
			known->listing = census->listings;
		if (!known || range_has(reused, *id))
			visit(census, *id);
	}
	ids.count = 0;
	map_each(slot, &census->residents) {
		if (((struct resident *)slot->pointer)->listing != census->listings)
			vec_push(&ids, (pid_t)slot->key);
	}
	vec_each(id, &ids)
		forget(census, *id);
	vec_deinit(&ids);
	census->listed_ns = census->updated_ns;
}

/* A fork has its id a moment before /proc shows it, so each id gets several chances. */
static void probe_recent(struct census *census)
{
	for (size_t age = 0; age < ARRAY_SIZE(census->recent); age++) {
		struct id_range range = census->recent[age];

		for (pid_t id = range.after + 1; range_is_short(range) && id <= range.last; id++) {
			if (!age || !census_find(census, id))
				visit(census, id);
		}
	}
}

void census_update(struct census *census, bool thorough)
{
	struct id_range fresh = { census->recent[0].last, read_last_id(census) };
	int64_t now_ns = clock_now_ns(), pause_ns = now_ns - census->updated_ns;
	int64_t interval_ns = (int64_t)census->residents.count * LISTING_NS_PER_PROCESS;

	memmove(census->recent + 1, census->recent, sizeof(census->recent) - sizeof(fresh));
	census->recent[0] = fresh;
	census->updated_ns = now_ns;
	census->newcomers.count = 0;
	if (!census->listed_ns || pause_ns > LONG_PAUSE_NS)
		list_all(census, (struct id_range){ 0, INT32_MAX });
	else if (thorough || !range_is_short(fresh) ||
		 now_ns - census->listed_ns > MAX(interval_ns, LISTING_INTERVAL_NS))
		list_all(census, fresh);
	else
		probe_recent(census);
}
