/*
 * Two threads take turns with the watch. The tracing thread ticks and serves stops. The keeper
 * starts it, and starts another whenever it exits to let go of threads: see stops.h.
 */
#include "attach/tracer.h"

#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

#include "attach/clocks.h"
#include "attach/priority.h"
#include "attach/process.h"
#include "attach/report.h"
#include "attach/stops.h"
#include "attach/ticker.h"
#include "base/clock.h"

/* Checkpoints come quickly at first, so that a file is valid at once. */
#define FIRST_CHECKPOINT_NS (40 * NS_PER_MS)
#define CHECKPOINT_NS (800 * NS_PER_MS)
/* A stack does not stand for a hold-up longer than this. */
#define GAP_NS (500 * NS_PER_MS)
#define STUCK_NS (100 * NS_PER_MS)

enum {
	SPARE_SNAPSHOT_BYTES = 4 << 20,
	MOST_TICKS_FOR_ONCE = 20,
};

enum order {
	ORDER_RUN,
	ORDER_SUSPEND,
	ORDER_FINISH,
};

struct tracer {
	struct watch watch;
	struct ticker ticker;
	int64_t start_ns, end_ns, checkpoint_ns, window_end_ns;
	_Atomic bool wants_window_end;
	int64_t tick_cost_ns;	   /* The CPU time of recent ticks. */
	_Atomic int64_t heartbeat; /* Changes while the tracing thread makes progress. */

	pthread_t keeper;
	bool started;

	pthread_mutex_t lock; /* For the rest. */
	pthread_cond_t changed;
	_Atomic enum order order;
	bool has_tracing_thread, holds_threads;
	pthread_t tracing_thread;
	pid_t tracing_tid;
	VEC(struct process *) joining;
};

struct tracer *tracer_create(const struct tracer_options *options, struct channel *sightings)
{
	struct tracer *tracer = xcalloc(1, sizeof(*tracer));
	struct watch *watch = &tracer->watch;

	signal(SIGCHLD, SIG_DFL); /* If it was inherited as ignored, no stop would be announced. */
	watch->options = *options;
	watch->sightings = sightings;
	watch->random.state = clock_now_ns();
	task_files_init(&watch->files);
	watch->fresh_look_ns = stops_fresh_look_ns();
	channel_init(&watch->spare_snapshots, SPARE_SNAPSHOT_BYTES);
	pthread_mutex_init(&watch->attached_lock, NULL);
	pthread_mutex_init(&tracer->lock, NULL);
	pthread_cond_init(&tracer->changed, NULL);
	return tracer;
}

void tracer_destroy(struct tracer *tracer)
{
	if (!tracer)
		return;
	report_free_snapshots(&tracer->watch);
	channel_deinit(&tracer->watch.spare_snapshots);
	vec_deinit(&tracer->watch.processes);
	vec_deinit(&tracer->watch.attached);
	vec_deinit(&tracer->watch.strays);
	vec_deinit(&tracer->joining);
	free(tracer);
}

void tracer_recycle(struct tracer *tracer, struct snapshot *snapshot)
{
	report_recycle_snapshot(&tracer->watch, snapshot);
}

bool tracer_add(struct tracer *tracer, pid_t pid, struct capture_hook hook, void *owner,
		struct error *err)
{
	struct process *process = NULL;

	pthread_mutex_lock(&tracer->lock);
	if (tracer->order == ORDER_FINISH)
		error_set(err, "the recording has ended");
	else if ((process = process_open(&tracer->watch, pid, hook, owner, err)))
		vec_push(&tracer->joining, process);
	pthread_mutex_unlock(&tracer->lock);
	return process;
}

static void admit_joining(struct tracer *tracer)
{
	pthread_mutex_lock(&tracer->lock);
	vec_each(process, &tracer->joining)
		vec_push(&tracer->watch.processes, *process);
	tracer->joining.count = 0;
	pthread_mutex_unlock(&tracer->lock);
}

static void give_order(struct tracer *tracer, enum order order)
{
	pthread_mutex_lock(&tracer->lock);
	if (tracer->order != ORDER_FINISH)
		tracer->order = order;
	if (tracer->has_tracing_thread)
		stops_wake(tracer->tracing_thread);
	pthread_cond_broadcast(&tracer->changed);
	while (order == ORDER_SUSPEND && tracer->holds_threads)
		pthread_cond_wait(&tracer->changed, &tracer->lock);
	pthread_mutex_unlock(&tracer->lock);
}

static struct sighting *checkpoint(struct tracer *tracer)
{
	struct watch *watch = &tracer->watch;
	int64_t elapsed_ns = watch->now.time_ns - tracer->start_ns;

	vec_each(process, &watch->processes)
		clocks_report(watch, *process, false);
	tracer->checkpoint_ns =
		watch->now.time_ns + MIN(MAX(elapsed_ns / 4, FIRST_CHECKPOINT_NS), CHECKPOINT_NS);
	return report_checkpoint(watch);
}

/* Moves the watch on to a new tick, or to the end. */
static void advance(struct tracer *tracer, int64_t now_ns)
{
	struct watch *watch = &tracer->watch;
	int64_t period_ns = watch->options.period_ns;
	bool after_gap = watch->stats.ticks && now_ns - watch->now.time_ns > 2 * period_ns + GAP_NS;

	watch->now.tick = watch->stats.ticks;
	if (after_gap) {
		/* Checkpoints on both sides keep the gap's CPU time off the samples around it. */
		watch->now.time_ns += period_ns;
		report_checkpoint(watch);
		vec_each(process, &watch->processes)
			process_report_gap(watch, *process);
	}
	watch->now.time_ns = now_ns;
	if (after_gap)
		checkpoint(tracer);
}

static void look_at_processes(struct watch *watch)
{
	size_t idle_count = 0, thread_count = 0;

	for (size_t i = 0; i < watch->processes.count;) {
		struct process *process = watch->processes.items[i];

		if (process_tick(watch, process, &idle_count)) {
			thread_count += process->threads.count;
			i++;
		} else {
			process_close(watch, process);
			vec_swap_remove(&watch->processes, i);
		}
	}
	watch->idle_count = idle_count;
	watch->thread_count = thread_count;
}

static void tick(struct tracer *tracer, int64_t now_ns)
{
	struct watch *watch = &tracer->watch;
	int64_t cpu_before_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);

	if (channel_has_room(watch->sightings)) {
		watch->woke_ns = now_ns;
		advance(tracer, now_ns);
		admit_joining(tracer);
		look_at_processes(watch);
		watch->stats.ticks++;
		if (now_ns >= tracer->checkpoint_ns)
			checkpoint(tracer);
	} else {
		watch->stats.missed_ticks++;
	}

	/* Rest for as long as a tick takes: at most half a CPU, and never a burst to catch up. */
	int64_t cost_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_before_ns;
	int64_t earliest_ns = clock_now_ns() + MIN(cost_ns, tracer->tick_cost_ns);

	tracer->tick_cost_ns = cost_ns;
	watch->stats.missed_ticks +=
		ticker_advance(&tracer->ticker, MIN(earliest_ns, tracer->end_ns));
}

/* Windows keep to their grid, whenever the tracer gets to them. */
static void end_window(struct tracer *tracer, int64_t now_ns)
{
	struct watch *watch = &tracer->watch;
	int64_t window_ns = watch->options.window_ns;
	int64_t at_ns = now_ns < tracer->window_end_ns
				? now_ns
				: now_ns - (now_ns - tracer->window_end_ns) % window_ns;

	tracer->wants_window_end = false;
	tracer->window_end_ns = at_ns + window_ns;
	if (!channel_has_room(watch->sightings))
		return;
	advance(tracer, MAX(at_ns, watch->now.time_ns));
	checkpoint(tracer)->ends_window = true;
}

static bool is_over(const struct tracer *tracer, int64_t now_ns)
{
	const struct watch *watch = &tracer->watch;
	int64_t ticks = watch->stats.ticks;

	/* Another sampler may have had a thread just then, and on a busy machine for a while. */
	if (watch->options.once)
		return ticks > watch->contested_ticks || ticks >= MOST_TICKS_FOR_ONCE;
	return ticks && now_ns >= tracer->end_ns;
}

static void begin(struct tracer *tracer)
{
	struct watch *watch = &tracer->watch;
	const struct tracer_options *options = &watch->options;
	int64_t start_ns = tracer->start_ns = clock_now_ns();

	tracer->end_ns = options->duration_ns ? start_ns + options->duration_ns : INT64_MAX;
	tracer->window_end_ns = options->window_ns ? start_ns + options->window_ns : INT64_MAX;
	tracer->checkpoint_ns = start_ns + FIRST_CHECKPOINT_NS;
	tracer->ticker = ticker_start(start_ns, options->period_ns, random_next(&watch->random));
	tick(tracer, start_ns);
}

static void *trace(void *argument)
{
	struct tracer *tracer = argument;
	struct watch *watch = &tracer->watch;

	pthread_setname_np(pthread_self(), "tracer");
	tracer->tracing_tid = gettid();
	priority_raise();
	if (!watch->stats.ticks)
		begin(tracer);
	while (tracer->order == ORDER_RUN) {
		stops_serve(watch);
		report_send(watch);
		tracer->heartbeat++;

		int64_t now_ns = clock_now_ns(), due_ns = ticker_due_ns(&tracer->ticker);

		if (is_over(tracer, now_ns))
			give_order(tracer, ORDER_FINISH);
		else if (stops_want_new_tracer(watch))
			break;
		else if (now_ns >= tracer->window_end_ns || tracer->wants_window_end)
			end_window(tracer, now_ns);
		else if (now_ns >= due_ns)
			tick(tracer, now_ns);
		else
			stops_sleep(MIN(due_ns, MIN(tracer->window_end_ns, tracer->end_ns)));
	}
	stops_drain(watch);
	pthread_mutex_lock(&tracer->lock);
	tracer->has_tracing_thread = false;
	pthread_mutex_unlock(&tracer->lock);
	return NULL;
}

static void await_tracing_thread(struct tracer *tracer)
{
	enum {
		MOST_NAPS = 2000
	};
	int naps = 0;

	for (int64_t heartbeat = -1;; heartbeat = tracer->heartbeat) {
		struct timespec until = timespec_from_ns(clock_read_ns(CLOCK_REALTIME) + STUCK_NS);

		if (pthread_timedjoin_np(tracer->tracing_thread, NULL, &until) != ETIMEDOUT)
			break;
		if (heartbeat == tracer->heartbeat)
			stops_reap_dead(&tracer->watch);
	}
	/* A thread can be joined a moment before the kernel has detached its tracees. */
	while (tgkill(getpid(), tracer->tracing_tid, 0) == 0 && ++naps < MOST_NAPS)
		usleep(50);
}

static void wind_up(struct tracer *tracer)
{
	struct watch *watch = &tracer->watch;
	int64_t now_ns = clock_now_ns();

	/* Waiting for the last stops is not part of the recording, unless sampler was held up. */
	advance(tracer, now_ns - tracer->end_ns > GAP_NS ? now_ns : MIN(now_ns, tracer->end_ns));
	admit_joining(tracer);
	vec_each(process, &watch->processes) {
		clocks_report(watch, *process, true);
		process_close(watch, *process);
	}
	watch->processes.count = 0;
	report_checkpoint(watch)->is_last = true;
	report_send(watch);
	channel_close(watch->sightings);
}

static void *keep(void *argument)
{
	struct tracer *tracer = argument;

	pthread_mutex_lock(&tracer->lock);
	while (tracer->order != ORDER_FINISH || !tracer->start_ns) {
		if (tracer->order == ORDER_SUSPEND) {
			pthread_cond_wait(&tracer->changed, &tracer->lock);
			continue;
		}
		if (pthread_create(&tracer->tracing_thread, NULL, trace, tracer))
			break;
		tracer->has_tracing_thread = tracer->holds_threads = true;
		pthread_mutex_unlock(&tracer->lock);
		await_tracing_thread(tracer);
		stops_forget_all(&tracer->watch);
		pthread_mutex_lock(&tracer->lock);
		tracer->holds_threads = false;
		pthread_cond_broadcast(&tracer->changed);
	}
	tracer->order = ORDER_FINISH;
	pthread_mutex_unlock(&tracer->lock);
	wind_up(tracer);
	return NULL;
}

bool tracer_start(struct tracer *tracer, struct error *err)
{
	errno = pthread_create(&tracer->keeper, NULL, keep, tracer);
	tracer->started = !errno;
	return tracer->started || error_errno(err, "cannot start a thread");
}

void tracer_end_window(struct tracer *tracer)
{
	tracer->wants_window_end = true;
	give_order(tracer, ORDER_RUN);
}

void tracer_suspend(struct tracer *tracer)
{
	give_order(tracer, ORDER_SUSPEND);
}

void tracer_resume(struct tracer *tracer)
{
	give_order(tracer, ORDER_RUN);
}

void tracer_finish(struct tracer *tracer)
{
	give_order(tracer, ORDER_FINISH);
	if (tracer->started)
		pthread_join(tracer->keeper, NULL);
	else
		wind_up(tracer);
}
