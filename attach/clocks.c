#include "attach/clocks.h"

#include "attach/polling.h"
#include "attach/report.h"
#include "attach/stops.h"
#include "base/clock.h"

/* Idle threads' clocks are read at a checkpoint only if this much CPU time has no owner. */
#define UNEXPLAINED_NS (2 * NS_PER_MS)

enum {
	ATTEMPTS = 3
};

void clocks_read_process(struct process *process)
{
	int64_t clock_ns = clock_read_ns(process->clock);

	/* The clock goes by PID, so the reading counts only if the process is still there. */
	if (clock_ns >= 0 && task_directory_count(&process->tasks))
		process->clock_ns = clock_ns;
	if (!process->listed)
		process->clock_start_ns = process->clock_ns;
}

static void read_thread(struct thread *thread)
{
	struct counters counters;

	if (!thread->tasks->files->has_schedstat || !thread_read_counters(thread, &counters))
		return;
	report_note_clock(thread, &counters);
	if (!counters_equal(&counters, &thread->counters))
		thread->due_ns = 0;
}

static void report_thread_clock(struct watch *watch, struct thread *thread)
{
	read_thread(thread);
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
		if ((*thread)->serial && polling_is_idle(watch, *thread) == idle)
			report_thread_clock(watch, *thread);
		stops_serve(watch);
	}
}

static int64_t unaccounted_ns(const struct process *process)
{
	return process->clock_ns - process->threads_cpu_ns;
}

void clocks_report(struct watch *watch, struct process *process, bool exactly)
{
	/* The process's first, so that time used in between is not taken for an unseen thread's. */
	clocks_read_process(process);
	report_thread_clocks(watch, process, false);
	if (exactly || unaccounted_ns(process) - process->swept_unaccounted_ns > UNEXPLAINED_NS) {
		report_thread_clocks(watch, process, true);
		process->swept_unaccounted_ns = unaccounted_ns(process);
	}
	report_about_process(watch, process, SIGHTING_PROCESS_CLOCK);
}

/* Returns whether any of their clocks has moved since it was last read. */
static bool read_all_but_dormant(struct process *process)
{
	int64_t before_ns = process->threads_cpu_ns;

	vec_each(thread, &process->threads) {
		if (!(*thread)->dormant && (*thread)->serial)
			read_thread(*thread);
	}
	return process->threads_cpu_ns != before_ns;
}

/* The process's clock is the sum of its threads', to the nanosecond, if none moves meanwhile. */
bool clocks_show_dormant_at_rest(struct process *process)
{
	int64_t before_ns = process->dormant_unaccounted_ns;

	read_all_but_dormant(process);
	for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
		clocks_read_process(process);
		if (!read_all_but_dormant(process)) {
			process->dormant_unaccounted_ns = unaccounted_ns(process);
			return process->dormant_unaccounted_ns == before_ns;
		}
	}
	return false;
}
