/* Files under /proc/PID. A thread's id serves as a PID. On failure errno says why. */
#pragma once

#include <sys/types.h>

#include "base/vec.h"

/* open(2) of /proc/PID/NAME, with O_CLOEXEC. */
int proc_open(pid_t pid, const char *name, int flags);

/* The whole file with a NUL after it, for the caller to free; or NULL. size_out may be NULL. */
char *proc_read(pid_t pid, const char *name, size_t *size_out);

/* A link's text, for the caller to free; or NULL. */
char *proc_read_link(pid_t pid, const char *name);

/* The value after "KEY:" and blanks in a file such as status, up to the text's end; or NULL. */
const char *proc_field(const char *text, const char *key);

/* That value as a decimal number; -1 if it is absent. */
int64_t proc_field_number(const char *text, const char *key);

/* The process's PID in its own namespace; `pid` if that cannot be read. */
pid_t proc_inner_pid(pid_t pid);

struct proc_stat {
	char name[64];
	char state;
	pid_t parent, group, session;
	uint64_t flags;		   /* The kernel's PF_ bits. */
	uint64_t cpu_ticks;	   /* User and system time, in sysconf(_SC_CLK_TCK) a second. */
	uint64_t user_ticks;	   /* The user part of that. */
	uint64_t reaped_cpu_ticks; /* The same, of the descendants that were waited for. */
	uint64_t threads;
	uint64_t start_ticks; /* Since boot. With the PID it tells one process from any other. */
	int processor;
};

enum {
	PROC_FLAG_EXITING = 0x4,
	PROC_FLAG_IO_WORKER = 0x10,
	PROC_FLAG_FORKED_WITHOUT_EXEC = 0x40,
	PROC_FLAG_KERNEL_THREAD = 0x200000,
};

bool proc_stat_parse(const char *text, struct proc_stat *stat_out);
bool proc_stat_read(pid_t pid, struct proc_stat *stat_out);

typedef VEC(pid_t) pid_list;

void pid_list_add_once(pid_list *list, pid_t id);

/* Replaces `ids` with the numeric names in an open directory: /proc, or a task directory. */
bool proc_list_ids(int directory, pid_list *ids);

/*
 * A thread that has not exited, the leader if it can be; 0 if there is none. Through a leader that
 * has, the process's command line, executable, root and namespaces cannot be read.
 */
pid_t proc_live_thread(pid_t pid);
