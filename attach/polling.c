#include "attach/polling.h"

#include "attach/clocks.h"
#include "attach/look.h"
#include "attach/stops.h"
#include "base/clock.h"

/* Threads that have not run for this long share a fixed number of looks a second... */
#define IDLE_NS (100 * NS_PER_MS)
/* ...but none waits longer than this. */
#define LONGEST_IDLE_INTERVAL_NS (500 * NS_PER_MS)
#define DORMANT_NS (5 * NS_PER_S)
#define DORMANT_CHECK_NS (100 * NS_PER_MS)

enum {
	IDLE_LOOKS_PER_S = 4000,
	/* A check reads each of the others twice, so it pays only if they are few. */
	DORMANT_FOR_EACH_OTHER = 16,
	FEWEST_DORMANT = 64,
};

bool polling_is_idle(const struct watch *watch, const struct thread *thread)
{
	if (!thread->serial) /* A new thread may yet get the name that is wanted. */
		return watch->now.time_ns - thread->ran_ns > IDLE_NS && !thread->dead;
	return watch->now.time_ns - thread->ran_ns > IDLE_NS && thread->stack_is_current &&
	       thread->attachment == DETACHED;
}

static bool check_pays(const struct watch *watch, const struct process *process)
{
	size_t others = process->threads.count - process->dormant_count;

	return watch->files.has_schedstat &&
	       process->dormant_count >= MAX(FEWEST_DORMANT, DORMANT_FOR_EACH_OTHER * others);
}

void polling_begin(struct watch *watch, struct process *process)
{
	int64_t now_ns = watch->now.time_ns;

	if (!check_pays(watch, process)) {
		process->stirred_ns = now_ns;
	} else if (now_ns >= process->dormant_check_ns) {
		process->dormant_check_ns = now_ns + DORMANT_CHECK_NS;
		if (!clocks_show_dormant_at_rest(process))
			process->stirred_ns = now_ns;
	}
}

static void plan_next_look(struct watch *watch, struct thread *thread)
{
	int64_t interval_ns = MIN((int64_t)watch->idle_count * (NS_PER_S / IDLE_LOOKS_PER_S),
				  LONGEST_IDLE_INTERVAL_NS);

	thread->due_ns = 0;
	thread->dormant = false;
	if (interval_ns <= watch->options.period_ns || !polling_is_idle(watch, thread))
		return;
	if (watch->now.time_ns - thread->ran_ns > DORMANT_NS) {
		/* It is no longer worth the descriptors that make its next waking cheap to see. */
		thread_close_spare_files(thread);
		thread->dormant = thread->serial;
	}
	thread->due_ns = watch->now.time_ns + interval_ns -
			 (int64_t)random_below(&watch->random, interval_ns / 2);
}

void polling_serve(struct watch *watch, struct thread *thread)
{
	bool is_at_rest = thread->dormant && thread->due_ns &&
			  thread->polled_ns > thread->process->stirred_ns;

	if (!is_at_rest) {
		thread->polled_ns = watch->now.time_ns;
		look_at(watch, thread);
	}
	plan_next_look(watch, thread);
	stops_serve(watch);
}
