#include "attach/stops.h"

#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include "attach/capture.h"
#include "attach/report.h"
#include "base/clock.h"

#define FRESH_LOOK_NS (100 * NS_PER_US)
/* A thread that is on a CPU stops within this; the tick then goes on without it. */
#define PROMPT_STOP_NS (60 * NS_PER_US)
#define DRAIN_NS NS_PER_S
/* A thread that has had this much CPU without stopping is in a long system call. */
#define LONG_CALL_NS (10 * NS_PER_MS)

int64_t stops_fresh_look_ns(void)
{
	int64_t quickest_ns = INT64_MAX;
	struct proc_stat stat;

	/* Under emulation every step is slower, and no look would ever count as fresh. */
	for (int i = 0; i < 5; i++) {
		int64_t start_ns = clock_now_ns();

		proc_stat_read(getpid(), &stat);
		quickest_ns = MIN(quickest_ns, clock_now_ns() - start_ns);
	}
	return MAX(FRESH_LOOK_NS, 10 * quickest_ns);
}

static void set_attachment(struct watch *watch, struct thread *thread, enum attachment attachment)
{
	if ((thread->attachment == DETACHED) != (attachment == DETACHED)) {
		pthread_mutex_lock(&watch->attached_lock);
		for (size_t i = watch->attached.count; i--;) {
			if (watch->attached.items[i] == thread)
				vec_swap_remove(&watch->attached, i);
		}
		if (attachment != DETACHED)
			vec_push(&watch->attached, thread);
		pthread_mutex_unlock(&watch->attached_lock);
	}
	thread->attachment = attachment;
}

static void add_stray(struct watch *watch, pid_t tid)
{
	pthread_mutex_lock(&watch->attached_lock);
	vec_push(&watch->strays, tid);
	pthread_mutex_unlock(&watch->attached_lock);
}

static void remove_stray(struct watch *watch, pid_t tid)
{
	pthread_mutex_lock(&watch->attached_lock);
	for (size_t i = watch->strays.count; i--;) {
		if (watch->strays.items[i] == tid)
			vec_swap_remove(&watch->strays, i);
	}
	pthread_mutex_unlock(&watch->attached_lock);
}

static struct thread *attached_thread(const struct watch *watch, pid_t tid)
{
	vec_each(thread, &watch->attached) {
		if ((*thread)->tid == tid)
			return *thread;
	}
	return NULL;
}

/* A displaced thread needs this CPU to reach its stop. For any other, waking up costs most. */
static void await_prompt_stop(struct watch *watch, const struct thread *thread, int processor)
{
	int64_t until_ns = thread->request.asked_ns + PROMPT_STOP_NS;
	bool needs_this_cpu = processor == sched_getcpu();

	do {
		if (needs_this_cpu)
			stops_sleep(until_ns);
		stops_serve(watch);
	} while (thread->attachment == INTERRUPTED && clock_now_ns() < until_ns);
}

enum stop_result stop_ask(struct watch *watch, struct thread *thread, int64_t looked_ns,
			  const struct counters *counters, int processor)
{
	bool was_interrupted = thread->attachment == INTERRUPTED;

	if (thread->attachment == DETACHED) {
		if (clock_now_ns() - looked_ns > watch->fresh_look_ns)
			return STOP_LOOK_AGAIN;
		if (ptrace(PTRACE_SEIZE, thread->tid, NULL, NULL))
			return errno == ESRCH ? STOP_LOOK_AGAIN : STOP_REFUSED;
		set_attachment(watch, thread, SEIZED);
	}

	/* Seizing disturbs nothing. Interrupting a sleeper would. */
	int64_t now_ns = clock_now_ns();

	if (!was_interrupted && (now_ns - looked_ns > watch->fresh_look_ns ||
				 ptrace(PTRACE_INTERRUPT, thread->tid, NULL, NULL)))
		return STOP_LOOK_AGAIN;
	thread->attachment = INTERRUPTED;
	thread->request = (struct stop_request){
		.owes_sample = true,
		.moment = watch->now,
		.woke_ns = watch->woke_ns,
		.asked_ns = now_ns,
		.cpu_ns = thread->cpu_ns,
		.before = *counters,
	};
	if (!was_interrupted) {
		thread_read_counters(thread, &thread->request.after);
		await_prompt_stop(watch, thread, processor);
	}
	return STOP_ASKED;
}

/* WNOWAIT leaves a signal with its thread, so that it is delivered even if sampler is killed. */
static bool peek(idtype_t type, pid_t tid, int flags, siginfo_t *event_out)
{
	event_out->si_pid = 0;
	return waitid(type, tid, event_out, WEXITED | WNOHANG | WNOWAIT | __WALL | flags) == 0 &&
	       event_out->si_pid;
}

/* Reaping a tracee hands its exit status on to its real parent. */
static void reap(pid_t tid)
{
	siginfo_t event;

	waitid(P_PID, tid, &event, WEXITED | WNOHANG | __WALL);
}

static void serve_stop(struct watch *watch, struct thread *thread, const siginfo_t *event)
{
	/* Either a signal is being delivered, or this is our own stop or one for job control. */
	int number = event->si_status & 0xff;
	int signal = event->si_status >> 8 == PTRACE_EVENT_STOP ? 0 : number;
	struct capture capture;

	capture_begin(&capture, watch, thread, event->si_pid, number, signal);
	/* This fails only if SIGKILL has woken the thread, whose exit is then the next event. */
	if (ptrace(PTRACE_DETACH, event->si_pid, NULL, (long)signal))
		add_stray(watch, event->si_pid);
	if (thread) {
		capture_finish(&capture, watch, thread);
		set_attachment(watch, thread, DETACHED);
	}
}

void stops_serve(struct watch *watch)
{
	siginfo_t event;

	while ((watch->attached.count || watch->strays.count) &&
	       peek(P_ALL, 0, __WNOTHREAD, &event)) {
		/* Unknown if it was abandoned, or took its leader's TID by calling exec. */
		struct thread *thread = attached_thread(watch, event.si_pid);

		remove_stray(watch, event.si_pid);
		if (event.si_code == CLD_TRAPPED || event.si_code == CLD_STOPPED) {
			serve_stop(watch, thread, &event);
			continue;
		}
		reap(event.si_pid);
		if (thread) {
			thread->request.owes_sample = false;
			set_attachment(watch, thread, DETACHED);
		}
	}
}

void stops_sleep(int64_t until_ns)
{
	struct timespec timeout = timespec_from_ns(MAX(until_ns - clock_now_ns(), 0));
	sigset_t child;

	sigemptyset(&child);
	sigaddset(&child, SIGCHLD);
	sigtimedwait(&child, NULL, &timeout);
}

void stops_wake(pthread_t tracer_thread)
{
	pthread_kill(tracer_thread, SIGCHLD);
}

void stop_abandon(struct watch *watch, struct thread *thread)
{
	if (thread->attachment != DETACHED)
		add_stray(watch, thread->tid);
	thread->request.owes_sample = false;
	set_attachment(watch, thread, DETACHED);
}

bool stops_want_new_tracer(const struct watch *watch)
{
	bool holds_idle = watch->strays.count;

	vec_each(thread, &watch->attached) {
		if ((*thread)->request.owes_sample)
			return false;
		holds_idle |= (*thread)->attachment == SEIZED;
	}
	return holds_idle;
}

/* Such a thread may be on its way out of a call with an EINTR that only we can take back. */
static bool stop_is_imminent(struct thread *thread)
{
	struct counters counters;
	struct proc_stat stat;

	return thread->attachment == INTERRUPTED && thread_read_stat(thread, &stat) &&
	       (stat.state == 't' ||
		(stat.state == 'R' && thread_read_counters(thread, &counters) &&
		 counters.run_ns - thread->request.before.run_ns < LONG_CALL_NS));
}

void stops_drain(struct watch *watch)
{
	int64_t until_ns = clock_now_ns() + DRAIN_NS;

	for (bool imminent = true; imminent && clock_now_ns() < until_ns;) {
		stops_serve(watch);
		imminent = false;
		vec_each(thread, &watch->attached)
			imminent |= stop_is_imminent(*thread);
		if (imminent)
			stops_sleep(clock_now_ns() + NS_PER_MS);
	}
}

void stops_forget_all(struct watch *watch)
{
	while (watch->attached.count) {
		struct thread *thread = vec_last(&watch->attached);

		if (thread->request.owes_sample)
			report_loss(watch, thread, thread->request.moment, LOSS_NO_STOP);
		stop_abandon(watch, thread);
	}
	watch->strays.count = 0;
}

void stops_reap_dead(struct watch *watch)
{
	siginfo_t event;

	pthread_mutex_lock(&watch->attached_lock);
	vec_each(thread, &watch->attached) {
		if (peek(P_PID, (*thread)->tid, 0, &event) && event.si_code != CLD_TRAPPED)
			reap(event.si_pid);
	}
	vec_each(tid, &watch->strays) {
		if (peek(P_PID, *tid, 0, &event) && event.si_code != CLD_TRAPPED)
			reap(event.si_pid);
	}
	pthread_mutex_unlock(&watch->attached_lock);
}
