/* A sink that keeps one stack for each thread and parked task, and groups the equal ones. */
#pragma once

#include "profile/sink.h"

struct roster_member {
	int64_t pid, tid; /* A parked task has no TID. */
	int64_t count;	  /* Above 1 only for tasks of one name. */
	const char *process_name, *name;
};

/* Equal in frames, state and system call. Texts may be empty, and are never NULL. */
struct roster_group {
	frame_list frames;
	const char *state, *syscall;
	VEC(struct roster_member) members;
	int64_t count;
	bool is_parked;
};

struct roster_entry {
	struct roster_group *group;
	struct roster_member member;
};

struct roster {
	struct sink sink;		   /* Never fails. */
	VEC(struct roster_group *) groups; /* At its end, the most telling come first. */
	int64_t thread_count, task_count;
	int64_t stackless_count; /* Threads of which no sample had a stack. */
	struct map pids;

	struct catalog catalog;
	struct map groups_by_key, tids;
	VEC(struct roster_entry) stackless; /* They count only if nothing better comes. */
};

void roster_init(struct roster *roster);
void roster_deinit(struct roster *roster);
