#include "cli/recording/session.h"

#include <errno.h>
#include <malloc.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "attach/permit.h"
#include "attach/tracer.h"
#include "base/clock.h"
#include "cli/finding/thread_glob.h"
#include "cli/outputs.h"
#include "cli/recording/ledger.h"
#include "cli/recording/outlet.h"
#include "cli/recording/parked.h"
#include "cli/terminal.h"
#include "unwind/namer.h"

#define TRIM_PERIOD_NS (10 * NS_PER_S)
/* Waking the namer costs more than naming a stack, so it gets this much time's worth at once. */
#define BATCH_NS (100 * NS_PER_MS)

/* When both are full the tracer leaves ticks out. */
enum {
	UNWALKED_BYTES = 12 << 20,
	UNNAMED_BYTES = 16 << 20,
};

struct target {
	pid_t pid;
	struct space *space;
	bool is_sighted;	      /* The walker's. */
	char name[THREAD_NAME_BYTES]; /* The namer's. */
};

struct walked {
	struct parcel parcel;
	struct sighting *sighting; /* NULL for a parked task, which has the last two instead. */
	struct raw_stack stack;
	struct target *target;
	struct task_weight weight;
};

struct session {
	struct unwind_options unwind_options;
	char *thread_glob;
	struct tracer *tracer;
	struct unwinder *unwinder;
	struct task_sampler *tasks; /* NULL without --tasks. */
	struct namer *namer;
	struct ledger *ledger;
	struct outlet outlet;
	frame_list frames;
	int64_t trimmed_ns;

	struct channel unwalked, unnamed;
	int64_t namer_woken_ns; /* The walker's. */
	pthread_t walker_thread, namer_thread;
	bool stopped;

	int news_fd;
	_Atomic size_t live_processes;
	_Atomic int64_t expected_cpu_ns;
	_Atomic bool over;
	pthread_mutex_t lock; /* For `totals`. */
	struct totals totals;
};

int session_check_options(const struct options *options, const char *command_name)
{
	const char *value = options->value;
	struct error err;

	if (value && strcasecmp(value, "cpu") != 0 && strcasecmp(value, "wall") != 0) {
		error_set(&err, "--value: a recording has no '%s'. Give cpu or wall", value);
		return say_wrong_usage(command_name, &err);
	}
	if (options->tasks && options->frames == FRAMES_NATIVE) {
		error_set(&err, "--tasks needs language frames. Leave out --frames native");
		return say_wrong_usage(command_name, &err);
	}
	if (options->kernel && !permit_check_kernel_stacks(&err))
		return say_failure(&err);
	return EXIT_DONE;
}

static bool is_urgent(const struct walked *walked)
{
	const struct sighting *sighting = walked->sighting;

	if (sighting &&
	    (sighting->kind == SIGHTING_CHECKPOINT || sighting->kind == SIGHTING_PROCESS_END))
		return true;
	return namer_is_urgent(&walked->stack);
}

static void send_walked(struct session *session, struct walked *walked)
{
	struct parcel_list one = { 0 };
	int64_t now_ns = clock_now_ns();

	walked->parcel.size_bytes =
		sizeof(*walked) + sizeof(*walked->sighting) + raw_stack_size_bytes(&walked->stack);
	parcel_list_add(&one, &walked->parcel);
	channel_wait_for_room(&session->unnamed);
	if (is_urgent(walked) || now_ns - session->namer_woken_ns > BATCH_NS) {
		session->namer_woken_ns = now_ns;
		channel_send(&session->unnamed, &one);
	} else {
		channel_send_quietly(&session->unnamed, &one);
	}
}

static void send_task(void *session, void *target, struct raw_stack *stack,
		      struct task_weight weight)
{
	struct walked walked = { .stack = *stack, .target = target, .weight = weight };

	send_walked(session, xmemdup(&walked, sizeof(walked)));
}

/* Parked tasks are sampled while the walker would wait. */
static struct sighting *next_sighting(struct session *session)
{
	int64_t due_ns;

	while ((due_ns = task_sampler_run(session->tasks)) &&
	       !channel_wait_until(&session->unwalked, due_ns))
		;
	return (struct sighting *)channel_receive(&session->unwalked);
}

static void *walk_sightings(void *argument)
{
	struct session *session = argument;
	struct sighting *sighting;

	pthread_setname_np(pthread_self(), "walker");
	while ((sighting = next_sighting(session))) {
		struct walked *walked = xcalloc(1, sizeof(*walked));
		struct target *target = sighting->owner;

		if (sighting->kind == SIGHTING_THREAD && !target->is_sighted) {
			target->is_sighted = true;
			task_sampler_add(session->tasks, target->space, target);
		}
		if (sighting->snapshot) {
			space_walk(target->space, sighting->snapshot, &walked->stack);
			tracer_recycle(session->tracer, TAKE(sighting->snapshot));
		} else if (sighting->kind == SIGHTING_PROCESS_END) {
			task_sampler_remove(session->tasks, target->space);
			space_destroy(target->space);
		}
		walked->sighting = sighting;
		send_walked(session, walked);
	}
	channel_close(&session->unnamed);
	return NULL;
}

static void publish_totals(struct session *session)
{
	pthread_mutex_lock(&session->lock);
	session->totals = *ledger_totals(session->ledger);
	pthread_mutex_unlock(&session->lock);
	eventfd_write(session->news_fd, 1);
}

static void name_frames(struct session *session, const struct walked *walked)
{
	session->frames.count = 0;
	if (walked->sighting->kernel_stack)
		stack_add_kernel_frames(namer_catalog(session->namer),
					walked->sighting->kernel_stack, &session->frames);
	namer_name(session->namer, &walked->stack, &session->frames);
	if (!session->outlet.header.main_mapping)
		outlet_set_main_mapping(&session->outlet,
					namer_main_mapping(session->namer, &walked->stack));
}

/* malloc keeps what a burst made it take, unless it is asked to hand that back. */
static void trim_memory(struct session *session, int64_t now_ns)
{
	namer_trim(session->namer);
	if (!session->trimmed_ns)
		session->trimmed_ns = now_ns;
	if (now_ns - session->trimmed_ns < TRIM_PERIOD_NS)
		return;
	session->trimmed_ns = now_ns;
	malloc_trim(0);
}

static void take_in(struct session *session, const struct walked *walked)
{
	const struct sighting *sighting = walked->sighting;
	struct target *target = sighting->owner;

	if (sighting->kind == SIGHTING_THREAD)
		memcpy(target->name, sighting->status.process_name, THREAD_NAME_BYTES);
	else if (sighting->kind == SIGHTING_PROCESS_END)
		namer_end_process(session->namer, target->pid);
	if (sighting->kind == SIGHTING_THREAD && sighting->source == STACK_SNAPSHOT)
		name_frames(session, walked);
	ledger_add(session->ledger, target ? target->pid : 0, sighting, &session->frames,
		   &walked->stack);
	if (sighting->kind == SIGHTING_PROCESS_END) {
		free(target);
		session->live_processes--;
		eventfd_write(session->news_fd, 1);
	} else if (sighting->kind == SIGHTING_CHECKPOINT) {
		if (sighting->ends_window)
			outlet_end_window(&session->outlet, ledger_totals(session->ledger));
		else if (!sighting->is_last)
			outlet_flush(&session->outlet, ledger_totals(session->ledger));
		session->over |= session->outlet.failed;
		trim_memory(session, sighting->moment.time_ns);
		publish_totals(session);
	}
}

static void take_in_task(struct session *session, const struct walked *walked)
{
	struct parked parked = { walked->target->pid, walked->target->name, &session->frames,
				 &walked->stack, walked->weight };

	session->frames.count = 0;
	namer_name(session->namer, &walked->stack, &session->frames);
	ledger_add_parked(session->ledger, &parked);
}

static void *name_sightings(void *argument)
{
	struct session *session = argument;
	struct walked *walked;

	pthread_setname_np(pthread_self(), "namer");
	while ((walked = (struct walked *)channel_receive(&session->unnamed))) {
		if (walked->sighting) {
			take_in(session, walked);
			sighting_destroy(walked->sighting);
		} else {
			take_in_task(session, walked);
		}
		raw_stack_deinit(&walked->stack);
		free(walked);
	}
	namer_conclude(session->namer);
	ledger_expect_cpu(session->ledger, session->expected_cpu_ns);
	outlet_end(&session->outlet, ledger_totals(session->ledger));
	namer_describe_unnamed(session->namer, session->outlet.notes);
	session->over = true;
	publish_totals(session);
	return NULL;
}

static void start_thread(pthread_t *thread_out, void *(*run)(void *), struct session *session)
{
	errno = pthread_create(thread_out, NULL, run, session);
	if (errno) {
		say("cannot start a thread: %m. Raise the limit on processes or memory");
		exit(EXIT_FAILED);
	}
}

struct session *session_create(const struct options *options, bool once, struct sink *sink,
			       struct notes *notes)
{
	struct session *session = xcalloc(1, sizeof(*session));
	struct tracer_options tracer_options = {
		.period_ns = NS_PER_S / (options->rate_hz ?: DEFAULT_RATE_HZ),
		.duration_ns = options->duration_ns,
		.window_ns = outputs_window_ns(options),
		.keep_rate = options->rate_hz,
		.once = once,
		.kernel_stacks = options->kernel,
	};

	if (options->thread_glob)
		tracer_options.thread_glob = session->thread_glob =
			thread_glob_for_kernel(options->thread_glob);
	session->unwind_options = (struct unwind_options){
		.debug_dirs = options->debug_dirs.items,
		.debug_dir_count = options->debug_dirs.count,
		.debuginfod = options->debuginfod,
		.no_lines = options->no_lines,
		.frames = options->frames,
		.tasks = options->tasks,
	};
	channel_init(&session->unwalked, UNWALKED_BYTES);
	channel_init(&session->unnamed, UNNAMED_BYTES);
	pthread_mutex_init(&session->lock, NULL);
	outlet_init(&session->outlet, sink, tracer_options.period_ns, options->value,
		    tracer_options.window_ns, notes);
	session->news_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	session->tracer = tracer_create(&tracer_options, &session->unwalked);
	session->unwinder = unwinder_create(&session->unwind_options, notes);
	if (options->tasks)
		session->tasks = task_sampler_create(tracer_options.period_ns, once,
						     (struct task_outlet){ send_task, session });
	session->outlet.namer = session->namer = namer_create(&session->unwind_options, notes);
	session->ledger = ledger_create((struct ledger_outlet){ outlet_sample, &session->outlet });
	start_thread(&session->walker_thread, walk_sightings, session);
	start_thread(&session->namer_thread, name_sightings, session);
	return session;
}

void session_destroy(struct session *session)
{
	if (!session)
		return;
	ledger_destroy(session->ledger);
	namer_destroy(session->namer);
	task_sampler_destroy(session->tasks);
	unwinder_destroy(session->unwinder);
	tracer_destroy(session->tracer);
	outlet_deinit(&session->outlet);
	channel_deinit(&session->unwalked);
	channel_deinit(&session->unnamed);
	vec_deinit(&session->frames);
	free(session->thread_glob);
	close(session->news_fd);
	free(session);
}

bool session_add(struct session *session, pid_t pid, struct error *err)
{
	struct target *target = xmalloc(sizeof(*target));

	*target = (struct target){ .pid = pid, .space = space_create(session->unwinder, pid) };
	space_load(target->space);
	outlet_offer_title(&session->outlet, pid);
	session->live_processes++;
	if (tracer_add(session->tracer, pid, space_capture_hook(target->space), target, err))
		return true;
	session->live_processes--;
	space_destroy(target->space);
	free(target);
	return false;
}

void session_expect_cpu(struct session *session, int64_t cpu_ns)
{
	session->expected_cpu_ns = cpu_ns;
}

bool session_start(struct session *session, struct error *err)
{
	session->outlet.header.start_unix_ns = clock_read_ns(CLOCK_REALTIME);
	return tracer_start(session->tracer, err);
}

int session_news_fd(const struct session *session)
{
	return session->news_fd;
}

bool session_is_over(struct session *session)
{
	eventfd_t count;

	eventfd_read(session->news_fd, &count);
	return session->over;
}

size_t session_live_processes(const struct session *session)
{
	return session->live_processes;
}

void session_get_totals(struct session *session, struct totals *totals_out)
{
	pthread_mutex_lock(&session->lock);
	*totals_out = session->totals;
	pthread_mutex_unlock(&session->lock);
}

void session_suspend(struct session *session)
{
	sigset_t suspend;

	tracer_suspend(session->tracer);
	sigemptyset(&suspend);
	sigaddset(&suspend, SIGTSTP);
	raise(SIGTSTP);
	pthread_sigmask(SIG_UNBLOCK, &suspend, NULL);
	pthread_sigmask(SIG_BLOCK, &suspend, NULL);
	tracer_resume(session->tracer);
}

void session_end_window(struct session *session)
{
	tracer_end_window(session->tracer);
}

void session_hurry(struct session *session)
{
	namer_interrupt(session->namer);
}

void session_stop(struct session *session)
{
	if (!session->stopped)
		tracer_finish(session->tracer);
	session->stopped = true;
}

bool session_finish(struct session *session, struct error *err)
{
	session_stop(session);
	pthread_join(session->walker_thread, NULL);
	pthread_join(session->namer_thread, NULL);
	if (session->outlet.failed)
		*err = session->outlet.error;
	return !session->outlet.failed;
}

const struct sink *session_hotspots(const struct session *session)
{
	return session->outlet.hotspots;
}
