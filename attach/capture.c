#include "attach/capture.h"

#include <errno.h>
#include <signal.h>

#include "attach/arch/cpu.h"
#include "attach/report.h"
#include "base/clock.h"
#include "base/memory.h"

/* From the timer's interrupt, which displaces a thread, to the tracer reading its clock. */
#define WAKE_UP_NS (50 * NS_PER_US)
/* A stop that took longer than this was held up by the thread's own running or waiting. */
#define SLOW_STOP_NS (200 * NS_PER_US)

enum {
	REHEARSAL_BYTES = 8192
};

static bool is_job_control(int signal)
{
	return signal == SIGSTOP || signal == SIGTSTP || signal == SIGTTIN || signal == SIGTTOU;
}

static int64_t waited_ns(const struct capture *capture, const struct thread *thread)
{
	return capture->counters.wait_ns - thread->request.before.wait_ns;
}

/* Whether it was waiting for a CPU all the while from the look until it was interrupted. */
static bool was_queued(const struct capture *capture, const struct watch *watch,
		       const struct thread *thread)
{
	return thread && watch->files.has_schedstat &&
	       counters_equal(&thread->request.before, &thread->request.after) &&
	       capture->counters.switches == thread->request.before.switches + 1 &&
	       waited_ns(capture, thread) > capture->began_ns - thread->request.asked_ns;
}

static void undo_interruption(const struct capture *capture, struct watch *watch,
			      const struct thread *thread, pid_t tid, int signal)
{
	const struct call *call = &capture->call;

	/* Without a CPU it could not enter the call, so it had woken in there, and to no event. */
	if (capture->copied && !signal && call_hides_timeout(call) &&
	    was_queued(capture, watch, thread))
		cpu_set_call_result(tid, 0);
	else if (call_can_restart(call))
		watch->stats.restarted_calls += cpu_restart_call(tid, call, signal);
}

void capture_begin(struct capture *capture, struct watch *watch, struct thread *thread, pid_t tid,
		   int stop_signal, int signal)
{
	bool wanted = thread && thread->request.owes_sample;
	struct snapshot unwanted = { 0 };
	struct snapshot *snapshot = wanted ? report_prepare_snapshot(watch, thread) : &unwanted;

	*capture = (struct capture){ .began_ns = clock_now_ns() };
	if (!cpu_read(tid, snapshot, &capture->call))
		return;
	/* The counters' file also proves that the TID is still this thread's. */
	if (wanted && thread_read_counters(thread, &capture->counters)) {
		thread->process->hook.capture(thread->process->hook.context, snapshot);
		capture->copied = true;
	}
	/* Job control gives these calls EINTR without us too. */
	if (capture->call.name && capture->call.result == -EINTR && !is_job_control(stop_signal))
		undo_interruption(capture, watch, thread, tid, signal);
}

/* Whether it was on a CPU at the tick, rather than queueing for one or only just woken. */
static bool was_running(const struct capture *capture, const struct watch *watch,
			const struct thread *thread)
{
	const struct stop_request *request = &thread->request;

	if (watch->files.has_schedstat && capture->counters.switches == request->before.switches)
		return true;
	if (call_is_a_wait(&capture->call))
		return false;
	/* If it has queued only since the tracer woke, the tracer took its CPU. */
	return waited_ns(capture, thread) <= capture->began_ns - request->woke_ns + WAKE_UP_NS;
}

static int64_t pause_ns(const struct capture *capture, const struct thread *thread, int64_t now_ns)
{
	const struct stop_request *request = &thread->request;
	int64_t stopping_ns = capture->began_ns - request->asked_ns;

	if (stopping_ns > SLOW_STOP_NS && !capture->counters.run_ns)
		stopping_ns = 0;
	else if (stopping_ns > SLOW_STOP_NS)
		stopping_ns -= capture->counters.run_ns - request->before.run_ns +
			       waited_ns(capture, thread);
	return MAX(stopping_ns, 0) + now_ns - capture->began_ns;
}

static void report(const struct capture *capture, struct watch *watch, struct thread *thread)
{
	const struct stop_request *request = &thread->request;
	bool running = was_running(capture, watch, thread);

	report_note_clock(thread, &capture->counters);
	thread->counters = capture->counters;
	thread->stack_is_current = true;
	thread->status.state = running ? STATE_RUNNING : STATE_RUNNABLE;
	thread->status.syscall = capture->call.name;
	if (watch->next_snapshot->chunks.count) {
		thread->copied_address = watch->next_snapshot->chunks.items->address;
		thread->copied_bytes = watch->next_snapshot->chunks.items->size;
	}
	report_snapshot(watch, thread, request->moment);
	if (!request->next_moment.tick)
		return;

	/* Ticks passed before it stopped: it spent them in one long call, or queueing. */
	running = capture->counters.run_ns - request->before.run_ns >= waited_ns(capture, thread);
	thread->status.state = running ? STATE_RUNNING : STATE_RUNNABLE;
	report_thread(watch, thread, request->next_moment, STACK_UNCHANGED);
}

void capture_finish(const struct capture *capture, struct watch *watch, struct thread *thread)
{
	int64_t now_ns = clock_now_ns();

	thread->request.owes_sample = false;
	thread->process->may_be_foreign |= !capture->copied;
	if (!capture->copied)
		return;

	int64_t paused_ns = pause_ns(capture, thread, now_ns);
	bool cut = call_was_cut_short(&capture->call, watch->next_snapshot->arch, thread->tid);

	histogram_add(&watch->pauses, paused_ns);
	watch->stats.cut_transfers += cut;
	pacing_record_stop(&thread->pacing, now_ns, paused_ns, cut);
	report(capture, watch, thread);
}

void capture_rehearse(struct watch *watch, const struct thread *thread)
{
	struct live_memory live = live_memory_of(thread->tid);
	size_t size = MIN(thread->copied_bytes, REHEARSAL_BYTES);

	memory_read(&live.memory, thread->copied_address,
		    buffer_reserve(&report_prepare_snapshot(watch, thread)->bytes, size), size);
}
