#include "attach/process.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "attach/look.h"
#include "attach/report.h"
#include "attach/stops.h"
#include "base/clock.h"
#include "base/map.h"

/* Threads that have not run for this long share a fixed number of looks a second... */
#define IDLE_NS (100 * NS_PER_MS)
/* ...but none waits longer than this. */
#define LONGEST_IDLE_INTERVAL_NS (500 * NS_PER_MS)
/* After this a thread is not worth the descriptors that make its next waking cheap to see. */
#define LONG_IDLE_NS (5 * NS_PER_S)
/* Idle threads' clocks are read at a checkpoint only if this much CPU time has no owner. */
#define UNEXPLAINED_NS (2 * NS_PER_MS)

enum {
	IDLE_LOOKS_PER_S = 4000,
	CHEAP_CLOCK_THREADS = 64, /* The kernel adds up every thread for a process's clock. */
	LINKS_OF_EMPTY_DIRECTORY = 2,
	/* An exec by another thread can make the leader look dead for a moment. */
	LIFELESS_TICKS_TO_END = 2,
};

struct process *process_open(struct watch *watch, pid_t pid, struct capture_hook hook, void *owner,
			     struct error *err)
{
	AUTO_CLOSE int fd = proc_open(pid, "task", O_RDONLY | O_DIRECTORY);
	struct process process = { .pid = pid, .owner = owner, .hook = hook };
	struct proc_stat stat;

	if (fd < 0 || !proc_stat_read(pid, &stat) ||
	    (errno = clock_getcpuclockid(pid, &process.clock))) {
		error_errno(err, "cannot watch process %d", pid);
		return NULL;
	}
	memcpy(process.name, stat.name, sizeof(process.name) - 1);
	process.tasks = (struct task_directory){ take_fd(&fd), &watch->files };
	return xmemdup(&process, sizeof(process));
}

/* The directory has a link for each thread, so this is much cheaper than listing it. */
static size_t count_threads(const struct process *process)
{
	struct stat directory;

	if (fstat(process->tasks.fd, &directory) || directory.st_nlink < LINKS_OF_EMPTY_DIRECTORY)
		return 0;
	return directory.st_nlink - LINKS_OF_EMPTY_DIRECTORY;
}

static void read_clock(struct process *process)
{
	int64_t clock_ns = clock_read_ns(process->clock);

	/* The clock goes by PID, so the reading counts only if the process is still there. */
	if (clock_ns >= 0 && count_threads(process))
		process->clock_ns = clock_ns;
	if (!process->listed)
		process->clock_start_ns = process->clock_ns;
}

static bool is_idle(const struct watch *watch, const struct thread *thread)
{
	if (!thread->serial) /* A new thread may yet get the name that is wanted. */
		return watch->now.time_ns - thread->ran_ns > IDLE_NS && !thread->dead;
	return watch->now.time_ns - thread->ran_ns > IDLE_NS && thread->stack_is_current &&
	       thread->attachment == DETACHED;
}

static void plan_next_look(struct watch *watch, struct thread *thread)
{
	int64_t interval_ns = MIN((int64_t)watch->idle_count * (NS_PER_S / IDLE_LOOKS_PER_S),
				  LONGEST_IDLE_INTERVAL_NS);

	thread->due_ns = 0;
	if (interval_ns <= watch->options.period_ns || !is_idle(watch, thread))
		return;
	if (watch->now.time_ns - thread->ran_ns > LONG_IDLE_NS)
		thread_close_spare_files(thread);
	thread->due_ns = watch->now.time_ns + interval_ns -
			 (int64_t)random_below(&watch->random, interval_ns / 2);
}

/* Looks at the threads from index `first` on, and drops those that are gone. */
static void look_at_threads(struct watch *watch, struct process *process, size_t first)
{
	for (size_t i = first; i < process->threads.count;) {
		struct thread *thread = process->threads.items[i];

		if (thread->due_ns <= watch->now.time_ns) {
			look_at(watch, thread);
			plan_next_look(watch, thread);
			stops_serve(watch);
		}
		if (!thread->gone) {
			i++;
			continue;
		}
		look_end_thread(watch, thread);
		thread_destroy(thread);
		vec_swap_remove(&process->threads, i);
	}
}

static void find_new_threads(struct watch *watch, struct process *process)
{
	AUTO(map_deinit) struct map unlisted = { 0 };
	pid_list tids = { 0 };

	vec_each(thread, &process->threads)
		map_put_pointer(&unlisted, (*thread)->tid, *thread);
	proc_list_ids(process->tasks.fd, &tids);
	vec_each(tid, &tids) {
		if (map_get(&unlisted, *tid)) {
			map_remove(&unlisted, *tid);
			continue;
		}

		struct thread *thread = thread_create(process, &process->tasks, *tid);

		thread->newborn = process->listed;
		thread->ran_ns = process->listed ? watch->now.time_ns : 0;
		vec_push(&process->threads, thread);
	}
	/* A listing can skip living threads while others exit, so only a look proves an end. */
	map_each(slot, &unlisted)
		((struct thread *)slot->pointer)->due_ns = 0;
	process->listed = true;
	vec_deinit(&tids);
}

bool process_tick(struct watch *watch, struct process *process, size_t *idle_count)
{
	bool alive = false;

	if (process->threads.count <= CHEAP_CLOCK_THREADS)
		read_clock(process);
	look_at_threads(watch, process, 0);

	size_t known = process->threads.count;

	if (count_threads(process) != known) {
		find_new_threads(watch, process);
		look_at_threads(watch, process, known);
	}
	vec_each(thread, &process->threads) {
		alive |= !(*thread)->dead;
		*idle_count += is_idle(watch, *thread);
	}
	process->lifeless_ticks =
		alive || count_threads(process) > 1 ? 0 : process->lifeless_ticks + 1;
	return process->lifeless_ticks < LIFELESS_TICKS_TO_END;
}

static void report_thread_clock(struct watch *watch, struct thread *thread)
{
	struct counters counters;

	if (watch->files.has_schedstat && thread_read_counters(thread, &counters)) {
		report_note_clock(thread, &counters);
		if (!counters_equal(&counters, &thread->counters))
			thread->due_ns = 0;
	}
	if (thread->request.owes_sample) {
		struct sighting *sighting =
			report_about_thread(watch, thread, SIGHTING_THREAD_AWAITED);

		/* What it has used since belongs to the stack that is still to come. */
		sighting->moment = thread->request.moment;
		sighting->cpu_ns = thread->request.cpu_ns;
	} else if (thread->cpu_ns != thread->reported_cpu_ns) {
		report_about_thread(watch, thread, SIGHTING_THREAD_CLOCK);
	}
}

static void report_thread_clocks(struct watch *watch, struct process *process, bool idle)
{
	vec_each(thread, &process->threads) {
		if ((*thread)->serial && is_idle(watch, *thread) == idle)
			report_thread_clock(watch, *thread);
		stops_serve(watch);
	}
}

static int64_t unaccounted_ns(const struct process *process)
{
	return process->clock_ns - process->threads_cpu_ns;
}

void process_report_clocks(struct watch *watch, struct process *process, bool exactly)
{
	/* The process's first, so that time used in between is not taken for an unseen thread's. */
	read_clock(process);
	report_thread_clocks(watch, process, false);
	if (exactly || unaccounted_ns(process) - process->swept_unaccounted_ns > UNEXPLAINED_NS) {
		report_thread_clocks(watch, process, true);
		process->swept_unaccounted_ns = unaccounted_ns(process);
	}
	report_about_process(watch, process, SIGHTING_PROCESS_CLOCK);
}

void process_report_gap(struct watch *watch, struct process *process)
{
	vec_each(each, &process->threads) {
		struct thread *thread = *each;
		struct counters counters;

		/* One that has not run in the meantime is known for the whole of it. */
		if (!thread->serial || thread->request.owes_sample ||
		    (thread->stack_is_current && thread->status.state != STATE_RUNNING &&
		     thread_read_counters(thread, &counters) &&
		     counters_equal(&counters, &thread->counters)))
			continue;
		thread->status.state = STATE_UNKNOWN;
		thread->due_ns = 0;
		report_loss(watch, thread, watch->now, LOSS_SUSPENDED);
	}
}

static bool has_exited(const struct process *process)
{
	size_t threads = count_threads(process);
	struct proc_stat stat;

	return !threads || (threads == 1 && (!proc_stat_read(process->pid, &stat) ||
					     stat.flags & PROC_FLAG_EXITING));
}

void process_close(struct watch *watch, struct process *process)
{
	process->lifeless_ticks += has_exited(process); /* It may have, since the last tick. */
	vec_each(thread, &process->threads) {
		look_end_thread(watch, *thread);
		thread_destroy(*thread);
	}
	report_about_process(watch, process, SIGHTING_PROCESS_END);
	vec_deinit(&process->threads);
	close(process->tasks.fd);
	free(process);
}
