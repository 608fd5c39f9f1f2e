/* One thread of a target, and what /proc tells about it without disturbing it. */
#pragma once

#include "attach/calls.h"
#include "attach/pacing.h"
#include "attach/sighting.h"
#include "base/proc.h"

/* Reading an open file is several times cheaper than opening it, but descriptors are limited. */
struct task_files {
	long spare_descriptors;
	bool has_schedstat;
};

/* /proc/PID/task. While it is open it means this process, whoever gets the PID later. */
struct task_directory {
	int fd;
	struct task_files *files;
};

enum thread_file {
	FILE_COUNTERS,
	FILE_STAT,
	FILE_SYSCALL,
	THREAD_FILES,
};

/* If none has changed, a thread that was off its CPU has not run since. */
struct counters {
	int64_t run_ns;	 /* Lags by up to a kernel tick while it runs. 0 without schedstat. */
	int64_t wait_ns; /* Runnable, counted when it gets a CPU. 0 without schedstat. */
	int64_t switches;
};

enum attachment {
	DETACHED,
	SEIZED, /* Traced, but not asked to stop. */
	INTERRUPTED,
};

/* A stop that was asked for, and the sample that waits for it. */
struct stop_request {
	bool owes_sample;
	struct moment moment, next_moment; /* The second is of the next tick, if one has come. */
	int64_t woke_ns, asked_ns, cpu_ns;
	struct counters before, after; /* At the look, and just after the interrupt. */
};

struct thread {
	struct process *process;
	struct task_directory *tasks;
	int64_t due_ns; /* When to look next. Each tick reads this and the flags of every thread. */
	bool newborn, dormant, dead, gone;
	pid_t tid;
	uint64_t serial; /* 0 while it is not reported: dead, or of the wrong name. */
	uint64_t start_ticks;
	int fds[THREAD_FILES];

	struct thread_status status;
	struct counters counters;
	bool stack_is_current; /* It was off its CPU at `counters`, with the stack last reported. */
	int64_t polled_ns, ran_ns; /* When it was last looked at, and last seen to have run. */
	int64_t clock_ns, clock_read_ns, cpu_ns, reported_cpu_ns;

	uint64_t copied_address, copied_bytes; /* The stack at its last stop. */
	enum attachment attachment;
	struct stop_request request;
	struct pacing pacing;
	struct transfer transfer;
};

void task_files_init(struct task_files *files);

/* Much cheaper than listing it. 0 once the process is gone. */
size_t task_directory_count(const struct task_directory *tasks);

struct thread *thread_create(struct process *process, struct task_directory *tasks, pid_t tid);
void thread_destroy(struct thread *thread);

/* Closes all but the file that an idle thread is polled with. */
void thread_close_spare_files(struct thread *thread);

/* When these fail, `thread->gone` says whether it is because the thread no longer exists. */
bool thread_read_counters(struct thread *thread, struct counters *counters_out);
bool thread_read_stat(struct thread *thread, struct proc_stat *stat_out);

enum blocked_result {
	BLOCKED,
	BLOCKED_NO_MORE,
	BLOCKED_UNREADABLE,
};

/* Where a thread that is not running has blocked. It leaves the call's `name` and `result` out. */
enum blocked_result thread_read_blocked(struct thread *thread, struct call *call_out,
					uint64_t *sp_out, uint64_t *pc_out);

/* Another of its files, for the caller to free; or NULL. */
char *thread_read_file(const struct thread *thread, const char *name);

static inline bool counters_equal(const struct counters *a, const struct counters *b)
{
	return a->run_ns == b->run_ns && a->wait_ns == b->wait_ns && a->switches == b->switches;
}
