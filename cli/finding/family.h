/* Some processes and their descendants, and the CPU time that they have used between them. */
#pragma once

#include "cli/finding/census.h"

struct member {
	pid_t pid;
	uint64_t start_ticks;
	uint64_t base_ticks, cpu_ticks; /* With its reaped descendants': on joining, and lately. */
	bool is_heeded;			/* Its parent is a member, and will inherit its time. */
};

struct family {
	VEC(struct member) members; /* Parents before their children. */
	int64_t departed_ticks;
	size_t descendant_count; /* Ever. */

	int forks_fd;
	struct map kin; /* The PIDs of members and descendants, as of the last fork heard of. */
};

/* `listens` asks the kernel about every fork, which finds even a daemon that has cut its ties. */
void family_init(struct family *family, bool listens);
void family_deinit(struct family *family);

/* Its time counts from now. */
void family_found(struct family *family, struct resident *founder);

/*
 * Takes in the descendants among the census's newcomers, or with `everyone` among all its
 * residents, and appends their PIDs to `joined`.
 */
void family_grow(struct family *family, const struct census *census, bool everyone,
		 pid_list *joined);

/*
 * A lower bound of the CPU time used since the founding, even by members that were never seen.
 * It reads every living member, and forgets the dead.
 */
int64_t family_measure_cpu_ns(struct family *family, const struct census *census);
