#include "attach/process.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "attach/clocks.h"
#include "attach/look.h"
#include "attach/polling.h"
#include "attach/report.h"
#include "base/clock.h"
#include "base/map.h"

enum {
	CHEAP_CLOCK_THREADS = 64,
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

struct head_count {
	size_t living, idle, dormant;
};

/* Looks at the threads from index `first` on that are due, and drops those that are gone. */
static void look_at_threads(struct watch *watch, struct process *process, size_t first,
			    struct head_count *count)
{
	for (size_t i = first; i < process->threads.count;) {
		struct thread *thread = process->threads.items[i];

		if (thread->due_ns <= watch->now.time_ns)
			polling_serve(watch, thread);
		if (thread->gone) {
			look_end_thread(watch, thread);
			thread_destroy(thread);
			vec_swap_remove(&process->threads, i);
			continue;
		}
		count->living += !thread->dead;
		count->idle += thread->due_ns || polling_is_idle(watch, thread);
		count->dormant += thread->dormant;
		i++;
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
	struct head_count count = { 0 };

	if (process->threads.count <= CHEAP_CLOCK_THREADS)
		clocks_read_process(process);
	polling_begin(watch, process);
	look_at_threads(watch, process, 0, &count);

	size_t known = process->threads.count;

	if (task_directory_count(&process->tasks) != known) {
		find_new_threads(watch, process);
		look_at_threads(watch, process, known, &count);
	}
	*idle_count += count.idle;
	process->dormant_count = count.dormant;
	if (count.living || task_directory_count(&process->tasks) > 1)
		process->lifeless_ticks = 0;
	else
		process->lifeless_ticks++;
	return process->lifeless_ticks < LIFELESS_TICKS_TO_END;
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
	size_t threads = task_directory_count(&process->tasks);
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
