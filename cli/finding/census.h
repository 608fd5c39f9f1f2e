/*
 * The machine's processes, kept up to date cheaply. The kernel hands out ids in order and tells the
 * last one, so an update reads only the ids since the update before, and a quiet machine costs one
 * small read. /proc is listed now and then, to forget the dead and to catch what slipped through.
 */
#pragma once

#include "base/map.h"
#include "base/proc.h"

/* A process, which may have died since the last listing. */
struct resident {
	pid_t pid;
	struct proc_stat stat; /* As first seen, so `parent` is from before any later orphaning. */
	int64_t seen_ns;       /* When that was; 0 for those at the first update. */
	uint64_t listing;      /* The last one that had it. */

	/* For the census's users; zero at first. */
	bool is_taken, in_family;
	int64_t due_ns;
	uint64_t surveyed_as;
};

/* A range of ids that may be of processes that /proc did not show yet. */
struct id_range {
	pid_t after, last;
};

struct census {
	struct map residents; /* By PID. */
	pid_list newcomers;   /* Of the last update. */

	int directory, load_fd;
	struct id_range recent[3]; /* The newest first. */
	uint64_t listings;
	int64_t updated_ns, listed_ns;
};

void census_init(struct census *census);
void census_deinit(struct census *census);

/* With `thorough` it lists /proc, whether or not that is due. */
void census_update(struct census *census, bool thorough);

/* Valid until the next update. NULL if there is none. */
struct resident *census_find(const struct census *census, pid_t pid);

/* How the process is now. Fails if it is gone, even if another has its PID. */
bool census_read_again(pid_t pid, uint64_t start_ticks, struct proc_stat *stat_out);

/* The same, but it also fails for a zombie. */
bool census_is_alive(pid_t pid, uint64_t start_ticks, struct proc_stat *stat_out);

/* Whether it is neither a kernel thread nor a zombie. */
bool census_has_user_code(const struct proc_stat *stat);
