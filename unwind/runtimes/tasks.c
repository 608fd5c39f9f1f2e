#include "unwind/runtimes/tasks.h"

#include "base/clock.h"
#include "base/random.h"
#include "unwind/space.h"

#define SHORTEST_PERIOD_NS (20 * NS_PER_MS)
#define SEARCH_SLICE_NS NS_PER_MS
#define FIRST_SEARCH_SLICE_NS (4 * NS_PER_MS)
#define FIRST_SEARCH_WAIT_NS NS_PER_S /* Then the tasks found so far are sampled. */
#define ONLY_SEARCH_NS (10 * NS_PER_S)
#define SAVINGS_NS (4 * NS_PER_S)	 /* Unused budget is kept this long, for first searches. */
#define SAMPLE_REST_NS (NS_PER_S / 2000) /* Each sample also costs the later stages. */

enum {
	REST_FACTOR = 20, /* At most 5% of a core. */
	TASKS_A_ROUND = 64,
};

struct watched {
	struct space *space;
	void *process;
	int64_t since_ns;    /* Its time before this has been sampled. */
	int64_t unticked_ns; /* Wall time that has not yet made a whole tick. */
	bool is_searching;   /* Its first search has not ended. */
};

struct task_sampler {
	int64_t period_ns;
	bool once;
	struct task_outlet outlet;
	struct random random;
	struct snapshot snapshot;

	VEC(struct watched) watched;
	size_t turn;	   /* Who is next in this sweep over the processes. */
	int64_t sweep_ns;  /* When the next sweep may begin. */
	int64_t rested_ns; /* When this sweep alone will have been within the budget. */
	bool is_searching; /* This sweep has met a first search that goes on. */
	int64_t paid_ns;   /* When the work done so far will have been within the budget. */
};

struct task_sampler *task_sampler_create(int64_t period_ns, bool once, struct task_outlet outlet)
{
	struct task_sampler sampler = {
		.period_ns = period_ns, .once = once, .outlet = outlet, .random = { clock_now_ns() }
	};

	return xmemdup(&sampler, sizeof(sampler));
}

void task_sampler_destroy(struct task_sampler *sampler)
{
	if (!sampler)
		return;
	snapshot_deinit(&sampler->snapshot);
	vec_deinit(&sampler->watched);
	free(sampler);
}

void task_sampler_add(struct task_sampler *sampler, struct space *space, void *process)
{
	if (sampler)
		vec_push(&sampler->watched, (struct watched){ .space = space,
							      .process = process,
							      .since_ns = clock_now_ns() });
}

static void walk_snapshot(struct space *space, struct snapshot *snapshot, struct raw_stack *stack)
{
	struct host *host = &space->host;
	struct walk walk = { .walker = &space->unwinder->walker,
			     .layout = stack->layout,
			     .snapshot = snapshot,
			     .live = &host->process.live.memory,
			     .host = host };

	walk_run(&walk, stack);
	host_weave(host, stack);
}

/* Returns false if the task is not parked. */
static bool read_task(struct task_sampler *sampler, struct space *space, const struct guest *guest,
		      size_t index, struct raw_stack *stack_out)
{
	struct runtime_process *process = &space->host.process;
	struct runtime_walk walk = { guest->walk.runtime, process, .stack = stack_out };
	struct snapshot *snapshot = &sampler->snapshot;

	snapshot_clear(snapshot);
	snapshot->pid = process->pid;
	snapshot->tid = process->live.tid;
	snapshot->asleep = true;
	stack_out->layout = layout_hold(process->layout);

	enum task_result result = walk.runtime->read_task(guest->state, index, &walk, snapshot);

	if (result == TASK_SNAPSHOT)
		walk_snapshot(space, snapshot, stack_out);
	if (result == TASK_CHANGED) {
		stack_out->frames.count = 0;
		stack_out->end = WALK_CHANGED;
	}
	return result != TASK_NOT_PARKED;
}

/* One candidate from each of `picks` equal parts of the list, so that all are equally likely. */
static void sample_guest(struct task_sampler *sampler, struct watched *watched,
			 const struct guest *guest, size_t count, int64_t elapsed_ns)
{
	size_t picks = sampler->once ? count : MIN(count, TASKS_A_ROUND);

	for (size_t i = 0; i < picks; i++) {
		size_t index = (i * count + random_below(&sampler->random, count)) / picks;
		struct task_weight weight = { .start_ns = watched->since_ns,
					      .wall_ns = (__int128)elapsed_ns * count / picks,
					      .is_scaled = picks < count };
		struct raw_stack stack = { 0 };

		if (!read_task(sampler, watched->space, guest, index, &stack)) {
			raw_stack_deinit(&stack);
			continue;
		}
		watched->unticked_ns += weight.wall_ns;
		weight.ticks = watched->unticked_ns / sampler->period_ns;
		watched->unticked_ns %= sampler->period_ns;
		sampler->paid_ns += SAMPLE_REST_NS;
		sampler->outlet.take(sampler->outlet.context, watched->process, &stack, weight);
	}
}

static struct task_census find_tasks(const struct task_sampler *sampler,
				     const struct watched *watched, const struct guest *guest)
{
	int64_t slice_ns = sampler->once	   ? ONLY_SEARCH_NS
			   : watched->is_searching ? FIRST_SEARCH_SLICE_NS
						   : SEARCH_SLICE_NS;

	if (!guest->state || !guest->walk.runtime->find_tasks)
		return (struct task_census){ .is_complete = true };
	return guest->walk.runtime->find_tasks(guest->state, clock_now_ns() + slice_ns);
}

static void sample_process(struct task_sampler *sampler, struct watched *watched, bool is_last)
{
	struct host *host = &watched->space->host;
	struct task_census census[HOST_MAX_GUESTS];
	bool is_complete = true;

	host_update(host, NULL, is_last);
	for (size_t i = 0; i < HOST_MAX_GUESTS; i++) {
		census[i] = find_tasks(sampler, watched, &host->guests[i]);
		is_complete &= census[i].is_complete;
	}
	watched->is_searching = !is_complete;

	int64_t now_ns = clock_now_ns();
	int64_t elapsed_ns = sampler->once ? sampler->period_ns : now_ns - watched->since_ns;

	if (!is_complete && !is_last && elapsed_ns < FIRST_SEARCH_WAIT_NS)
		return;
	if (!is_complete)
		notes_add(
			host->commons->notes,
			"the first search for parked tasks took a while, and those that it had not yet found are missing from that time");
	for (size_t i = 0; i < HOST_MAX_GUESTS; i++)
		sample_guest(sampler, watched, &host->guests[i], census[i].count, elapsed_ns);
	watched->since_ns = now_ns;
}

void task_sampler_remove(struct task_sampler *sampler, struct space *space)
{
	for (size_t i = 0; sampler && i < sampler->watched.count; i++) {
		if (sampler->watched.items[i].space != space)
			continue;
		sample_process(sampler, &sampler->watched.items[i], true);
		vec_swap_remove(&sampler->watched, i);
		return;
	}
}

static void begin_sweep(struct task_sampler *sampler, int64_t now_ns)
{
	int64_t period_ns = MAX(sampler->period_ns, SHORTEST_PERIOD_NS);

	sampler->turn = 0;
	sampler->rested_ns = now_ns;
	sampler->is_searching = false;
	sampler->sweep_ns = now_ns + period_ns / 2 + random_below(&sampler->random, period_ns);
}

static int64_t due_ns(const struct task_sampler *sampler)
{
	if (sampler->turn < sampler->watched.count || sampler->is_searching)
		return MAX(sampler->paid_ns, 1);
	return MAX(sampler->paid_ns, MAX(sampler->sweep_ns, sampler->rested_ns));
}

int64_t task_sampler_run(struct task_sampler *sampler)
{
	if (!sampler || sampler->once || !sampler->watched.count)
		return 0;

	int64_t now_ns = clock_now_ns();

	if (now_ns < due_ns(sampler))
		return due_ns(sampler);
	if (sampler->turn >= sampler->watched.count)
		begin_sweep(sampler, now_ns);

	struct watched *watched = &sampler->watched.items[sampler->turn++];
	int64_t start_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
	int64_t paid_before_ns = MAX(sampler->paid_ns, now_ns - SAVINGS_NS);

	sampler->paid_ns = paid_before_ns;
	sample_process(sampler, watched, false);
	sampler->paid_ns += REST_FACTOR * (clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns);
	sampler->rested_ns += sampler->paid_ns - paid_before_ns;
	sampler->is_searching |= watched->is_searching;
	return due_ns(sampler);
}
