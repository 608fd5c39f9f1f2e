#include "attach/look.h"

#include <fnmatch.h>
#include <unistd.h>

#include "attach/arch/cpu.h"
#include "attach/capture.h"
#include "attach/executable.h"
#include "attach/report.h"
#include "attach/stops.h"
#include "base/clock.h"

/* Becoming runnable changes no counter, and the file that shows it costs several times as much. */
#define RECENT_AMONG_MANY_NS (30 * NS_PER_MS)
#define RECENT_AMONG_FEW_NS (5 * NS_PER_S)

enum {
	FEW_THREADS = 64,
	TICKS_PER_LATE_CHECK = 8,
	ATTEMPTS = 4,
};

struct look {
	struct watch *watch;
	struct thread *thread;
	struct moment moment;
	struct counters counters;
	struct proc_stat stat;
	int64_t looked_ns;
};

void look_end_thread(struct watch *watch, struct thread *thread)
{
	stop_abandon(watch, thread);
	if (thread->serial)
		report_about_thread(watch, thread, SIGHTING_THREAD_END);
	thread->serial = 0;
	thread->stack_is_current = false;
	thread->cpu_ns = thread->clock_read_ns = 0;
	thread->newborn = false;
}

static enum thread_state state_of(const struct proc_stat *stat)
{
	switch (stat->state) {
	case 'R':
		return STATE_RUNNING;
	case 'D':
		return STATE_DISK;
	case 'T':
	case 't':
		return STATE_STOPPED;
	default:
		return STATE_SLEEPING;
	}
}

/* /proc does not say whether a sleeper is 32-bit, and an exec can change it. */
static const struct arch *sleeper_arch(struct thread *thread, uint64_t sp)
{
	struct process *process = thread->process;

	if (sp > UINT32_MAX)
		process->low_arch = NULL;
	else if (!process->low_arch)
		process->low_arch = executable_arch(thread->tid);
	process->may_be_foreign = sp <= UINT32_MAX && !process->low_arch;
	return process->low_arch ?: cpu_native_arch;
}

/* These return false if the thread changed under the look, which must then be made again. */

static bool copy_sleeper(struct look *look)
{
	struct thread *thread = look->thread;
	struct watch *watch = look->watch;
	struct counters after;
	struct call call;
	uint64_t sp, pc;
	enum blocked_result result = thread_read_blocked(thread, &call, &sp, &pc);

	if (result == BLOCKED_UNREADABLE && !thread->gone) {
		thread->status.state = state_of(&look->stat);
		report_loss(watch, thread, look->moment, LOSS_DENIED);
		return true;
	}
	if (result != BLOCKED || !pc)
		return false;

	struct snapshot *snapshot = report_prepare_snapshot(watch, thread);

	snapshot->arch = sleeper_arch(thread, sp);
	if (thread->process->may_be_foreign)
		return false;
	snapshot->asleep = true;
	snapshot->registers.pc = pc;
	registers_set(&snapshot->registers, snapshot->arch->stack_pointer, sp);
	/* vfork keeps its return address in rdi, which is also any call's first argument. */
	if (snapshot->arch == &arch_x86_64 && call.number >= 0)
		registers_set(&snapshot->registers, X86_64_RDI, call.arguments[0]);
	thread->process->hook.capture(thread->process->hook.context, snapshot);
	call.name = cpu_call_name(snapshot->arch, call.number);
	transfer_observe(&thread->transfer, &call, snapshot->arch, thread->tid, sp,
			 look->stat.user_ticks);

	AUTO_FREE char *kernel =
		watch->options.kernel_stacks ? thread_read_file(thread, "stack") : NULL;

	/* Without schedstat, a thread that has woken changes no counter until it leaves the CPU. */
	if (!watch->files.has_schedstat &&
	    thread_read_blocked(thread, &(struct call){ 0 }, &sp, &pc) != BLOCKED)
		return false;
	if (!thread_read_counters(thread, &after) || !counters_equal(&after, &look->counters))
		return false;

	/* A sleep that was interrupted goes on under this name. */
	if (!call.name || !thread->status.syscall || strcmp(call.name, "restart_syscall") != 0)
		thread->status.syscall = call.name;
	thread->status.state = state_of(&look->stat);
	thread->counters = after;
	thread->stack_is_current = true;
	thread->request.owes_sample = false;
	report_snapshot(watch, thread, look->moment)->kernel_stack = TAKE(kernel);
	return true;
}

/* Returns whether it reported the running thread without stopping it. */
static bool spare_a_stop(struct look *look)
{
	struct tracer_stats *stats = &look->watch->stats;
	struct thread *thread = look->thread;
	enum stack_source source = STACK_LAST_RUNNING;

	if (transfer_continues(&thread->transfer, thread->tid, look->stat.user_ticks)) {
		stats->spared_in_transfer++;
		source = STACK_UNCHANGED;
	} else {
		enum pacing_verdict verdict = pacing_ask(&thread->pacing, look->looked_ns,
							 !look->watch->options.keep_rate);

		if (verdict == PACING_STOP)
			return false;
		stats->spared_after_cut += verdict == PACING_AFTER_CUT;
		stats->spared_for_budget += verdict == PACING_OVER_BUDGET;
		thread->status.syscall = NULL;
	}
	thread->status.state = STATE_RUNNING;
	thread->stack_is_current = false;
	report_thread(look->watch, thread, look->moment, source);
	return true;
}

static bool stop_runner(struct look *look)
{
	struct thread *thread = look->thread;

	if (thread->request.owes_sample) {
		if (!thread->request.next_moment.tick)
			thread->request.next_moment = look->watch->now;
		return true;
	}
	if (spare_a_stop(look))
		return true;

	enum stop_result result = stop_ask(look->watch, thread, look->looked_ns, &look->counters,
					   look->stat.processor);

	if (result != STOP_REFUSED)
		return result == STOP_ASKED;

	/* A thread that is exiting is refused too. */
	AUTO_FREE char *status = thread_read_file(thread, "status");

	if (!thread_read_stat(thread, &look->stat) || (look->stat.flags & PROC_FLAG_EXITING))
		return false;
	thread->status.state = STATE_RUNNING;
	look->watch->contested_ticks = look->watch->stats.ticks + 1;
	report_loss(look->watch, thread, look->moment,
		    proc_field_number(status, "TracerPid") > 0 ? LOSS_TRACED : LOSS_DENIED);
	return true;
}

/* Returns whether the name has changed. */
static bool take_name(struct thread *thread, const struct proc_stat *stat)
{
	char name[THREAD_NAME_BYTES] = { 0 };

	memcpy(name, stat->name, strnlen(stat->name, sizeof(name) - 1));
	if (thread->tid == thread->process->pid)
		memcpy(thread->process->name, name, sizeof(name));
	if (memcmp(thread->status.name, name, sizeof(name)) == 0)
		return false;
	memcpy(thread->status.name, name, sizeof(name));
	return true;
}

static void keep_stack(struct look *look, bool renamed)
{
	struct thread *thread = look->thread;
	enum thread_state state = look->stat.state == 'R' ? STATE_RUNNABLE : state_of(&look->stat);

	if (state == thread->status.state && !renamed)
		return;
	thread->status.state = state;
	report_thread(look->watch, thread, look->moment, STACK_UNCHANGED);
}

static bool is_wanted(const struct look *look)
{
	const char *glob = look->watch->options.thread_glob;

	return !look->thread->dead && (!glob || fnmatch(glob, look->thread->status.name, 0) == 0);
}

static void note_activity(struct look *look)
{
	struct thread *thread = look->thread;
	struct counters clock = look->counters;

	/* One that sleeps when its process is first seen counts as long idle. */
	if (thread->serial || thread->newborn || look->stat.state == 'R')
		thread->ran_ns = look->watch->now.time_ns;
	if (!thread->serial)
		thread->serial = ++look->watch->thread_serial;
	if (!look->watch->files.has_schedstat && look->watch->options.thread_glob)
		clock.run_ns = (int64_t)look->stat.cpu_ticks * (NS_PER_S / sysconf(_SC_CLK_TCK));
	report_note_clock(thread, &clock);
}

static bool skip_foreign_code(struct look *look)
{
	struct thread *thread = look->thread;

	if (thread->process->may_be_foreign && executable_arch(thread->tid))
		thread->process->may_be_foreign = false;
	if (!thread->process->may_be_foreign)
		return false;
	thread->status.state = state_of(&look->stat);
	report_loss(look->watch, thread, look->moment, LOSS_FOREIGN);
	return true;
}

/* For a thread that has not run since the last look. */
static bool should_check_state(const struct watch *watch, const struct thread *thread)
{
	int64_t idle_ns = watch->now.time_ns - thread->ran_ns;

	if (!watch->files.has_schedstat || idle_ns <= RECENT_AMONG_MANY_NS)
		return true;
	return watch->thread_count <= FEW_THREADS &&
	       (idle_ns <= RECENT_AMONG_FEW_NS || watch->now.tick % TICKS_PER_LATE_CHECK == 0);
}

static bool try_look(struct look *look)
{
	struct thread *thread = look->thread;
	struct watch *watch = look->watch;

	if (!thread_read_counters(thread, &look->counters))
		return thread->gone;

	bool unmoved = thread->stack_is_current && !thread->request.owes_sample &&
		       counters_equal(&look->counters, &thread->counters);

	if (unmoved && !should_check_state(watch, thread))
		return true;
	look->looked_ns = clock_now_ns();
	if (!thread_read_stat(thread, &look->stat))
		return thread->gone;

	bool renamed = take_name(thread, &look->stat);
	/* In our own stop it counts as running: the stop is about to be served. */
	bool runs = look->stat.state == 'R' ||
		    (look->stat.state == 't' && thread->attachment != DETACHED);

	thread->dead = look->stat.flags & PROC_FLAG_EXITING;
	if (!is_wanted(look)) {
		if (thread->serial)
			report_note_clock(thread, &look->counters);
		look_end_thread(watch, thread);
		return true;
	}
	if (unmoved && (watch->files.has_schedstat || !runs)) {
		keep_stack(look, renamed);
		return true;
	}
	note_activity(look);
	if (look->stat.flags & PROC_FLAG_IO_WORKER) {
		thread->status.state = state_of(&look->stat);
		report_thread(watch, thread, look->moment, STACK_KERNEL_ONLY);
		return true;
	}
	if (skip_foreign_code(look))
		return true;
	return runs ? stop_runner(look) : copy_sleeper(look);
}

void look_at(struct watch *watch, struct thread *thread)
{
	struct look look = { .watch = watch, .thread = thread };

	/* One that blocks on its way to a stop has been in that call since it was asked. */
	look.moment = thread->request.owes_sample ? thread->request.moment : watch->now;
	if (thread->status.state == STATE_RUNNING && thread->copied_bytes &&
	    thread->attachment == DETACHED)
		capture_rehearse(watch, thread);
	for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
		if (try_look(&look))
			return;
	}
	if (thread->serial && !thread->gone && !thread->request.owes_sample) {
		thread->status.state = STATE_UNKNOWN;
		report_loss(watch, thread, look.moment, LOSS_RESTLESS);
	}
}
