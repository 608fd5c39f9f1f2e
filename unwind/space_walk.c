/*
 * Walks a snapshot through the layout that the process had when it was taken, which may no longer
 * be the one that it has. The image's key ties a snapshot to a program and the libraries that came
 * with it. Any other library must be shown to have been there, or the stack ends before it.
 */
#include "base/clock.h"
#include "unwind/presence.h"
#include "unwind/snapshot_memory.h"
#include "unwind/space.h"

#define REFRESH_NS NS_PER_S /* For code that has no build id to show that it changed. */

enum {
	REST_FACTOR = 200, /* Reading the maps in vain takes at most 0.5% of the time. */
	MAX_CHECKED = 16,
};

struct attempt {
	struct space *space;
	const struct snapshot *snapshot;
	struct live_memory live;
	struct raw_stack *stack;
	bool met_unknown_code, met_replaced_code, met_unmarked_code;
};

static void cut_at_replaced_code(struct attempt *attempt)
{
	struct raw_stack *stack = attempt->stack;
	const struct region *checked[MAX_CHECKED] = { 0 };

	vec_each(frame, &stack->frames) {
		const struct region *region = frame->region;

		if (!region || region->is_permanent ||
		    checked[region->serial % MAX_CHECKED] == region)
			continue;
		attempt->met_unmarked_code |= !region->is_verifiable || !*region->module->build_id;
		if (!presence_check(attempt->space, attempt->snapshot, region)) {
			stack->frames.count = frame - stack->frames.items;
			stack->end = WALK_NO_CODE;
			attempt->met_replaced_code = true;
			return;
		}
		checked[region->serial % MAX_CHECKED] = region;
	}
}

static void walk_through(struct attempt *attempt, struct layout *layout)
{
	struct space *space = attempt->space;
	struct walk walk = { .walker = &space->unwinder->walker,
			     .host = &space->host,
			     .layout = layout,
			     .snapshot = host_prepare(&space->host, space->layouts[0],
						      attempt->snapshot),
			     .live = &attempt->live.memory };

	layout_release(attempt->stack->layout);
	attempt->stack->layout = layout_hold(layout);
	walk_run(&walk, attempt->stack);
	attempt->met_unknown_code = walk.met_unknown_code;
	attempt->met_replaced_code = false;
	cut_at_replaced_code(attempt);
}

/* The newest layout of the snapshot's image from index `first` on, or SPACE_LAYOUTS. */
static size_t find_layout(const struct attempt *attempt, size_t first)
{
	struct layout *const *layouts = attempt->space->layouts;
	uint64_t key = capture_image_key(attempt->snapshot);

	while (first < SPACE_LAYOUTS && !(layouts[first] && layouts[first]->image.key == key))
		first++;
	return first;
}

static bool is_unexplained(const struct attempt *attempt)
{
	return attempt->met_unknown_code || attempt->met_replaced_code;
}

/* Each reason rests on its own, so that a weak one that keeps coming delays no strong one. */
static struct rest *rest_for(const struct attempt *attempt)
{
	if (attempt->stack->end != WALK_NO_CODE)
		return &attempt->space->doubt;
	return attempt->stack->frames.count ? &attempt->space->stray_caller
					    : &attempt->space->stray_pc;
}

static bool should_reload(const struct attempt *attempt)
{
	const struct snapshot *snapshot = attempt->snapshot;
	const struct space *space = attempt->space;
	int64_t age_ns = snapshot->time_ns - space->loaded_ns;

	if (age_ns < 0)
		return false;
	if (attempt->met_unmarked_code &&
	    age_ns > MAX(REFRESH_NS, REST_FACTOR * space->load_cost_ns))
		return true;
	/* Only this thread changes the bounds, so it can read them without the lock. */
	if (!stack_bounds_is_mapped(&space->plan.bounds, snapshot_sp(snapshot)) &&
	    age_ns > REST_FACTOR * space->load_cost_ns)
		return true;
	return is_unexplained(attempt) && snapshot->time_ns >= rest_for(attempt)->until_ns;
}

static void reload_and_walk(struct attempt *attempt)
{
	struct space *space = attempt->space;
	struct rest *rest = rest_for(attempt);

	if (space_reload(space, attempt->snapshot->tid)) {
		*rest = (struct rest){ 0 };
		if (find_layout(attempt, 0) == 0)
			walk_through(attempt, space->layouts[0]);
	} else if (is_unexplained(attempt)) {
		rest->length_ns = MIN(2 * rest->length_ns + space->load_cost_ns,
				      REST_FACTOR * space->load_cost_ns);
		rest->until_ns = clock_now_ns() + rest->length_ns;
	}
}

static void try_late_layout(struct attempt *attempt)
{
	struct layout *layout = NULL;

	if (!attempt->space->plan.has_started || find_layout(attempt, 0) != 0)
		layout = presence_image_is_gone(attempt->snapshot)
				 ? space_load_late(attempt->space, attempt->snapshot)
				 : NULL;
	if (layout)
		walk_through(attempt, layout);
}

/* The library may have been unloaded since. */
static void try_older_layouts(struct attempt *attempt)
{
	size_t newest = find_layout(attempt, 0), index = newest;

	if (!attempt->space->unloaded_ns)
		return;
	while ((index = find_layout(attempt, index + 1)) < SPACE_LAYOUTS) {
		walk_through(attempt, attempt->space->layouts[index]);
		if (attempt->stack->end == WALK_COMPLETE)
			return;
	}
	if (newest < SPACE_LAYOUTS && attempt->stack->layout != attempt->space->layouts[newest])
		walk_through(attempt, attempt->space->layouts[newest]);
}

static void learn_from_complete(struct stack_bounds *bounds, const struct snapshot *snapshot,
				const struct raw_stack *stack)
{
	const struct raw_frame *first = stack->frames.items, *last = &vec_last(&stack->frames);
	const struct snapshot_chunk *chunk = snapshot->chunks.items;

	for (const struct raw_frame *frame = first; frame < last; frame++) {
		if (frame[1].sp >= frame->sp && frame[1].sp - chunk->address <= chunk->size)
			continue;
		stack_bounds_learn(bounds, first->sp, frame->sp);
		bounds->has_signal_stacks = true;
		first = frame + 1;
		chunk = snapshot_chunk_at(snapshot, first->sp);
		if (!chunk)
			return;
	}
	stack_bounds_learn(bounds, first->sp, last->sp);
}

static void learn_from_unreadable(struct stack_bounds *bounds, const struct snapshot *snapshot,
				  const struct raw_stack *stack)
{
	uint64_t sp = vec_last(&stack->frames).sp;
	const struct snapshot_chunk *chunk = snapshot_chunk_at(snapshot, sp);

	if (!chunk && stack->frames.count > 1) {
		bounds->has_signal_stacks = true;
		sp = stack->frames.items[stack->frames.count - 2].sp;
		chunk = snapshot_chunk_at(snapshot, sp);
	}
	if (chunk)
		stack_bounds_widen(bounds, sp, chunk->size);
}

/* Whether code from the program's own file has run, so that its libraries are loaded. */
static bool is_past_interpreter(const struct raw_stack *stack)
{
	const struct region *program = stack->layout->executable;

	for (size_t i = stack->frames.count; program && i > 0; i--) {
		const struct region *region = stack->frames.items[i - 1].region;

		if (stack->frames.items[i - 1].is_named ||
		    (region && region->module == program->module))
			return true;
	}
	return false;
}

static void learn_bounds(struct capture_plan *plan, const struct snapshot *snapshot,
			 const struct raw_stack *stack)
{
	if (!stack->frames.count || plan->image_key != capture_image_key(snapshot))
		return;
	pthread_mutex_lock(&plan->lock);
	plan->has_started = plan->has_started || is_past_interpreter(stack);
	if (stack->end == WALK_COMPLETE)
		learn_from_complete(&plan->bounds, snapshot, stack);
	else if (stack->end == WALK_UNREADABLE)
		learn_from_unreadable(&plan->bounds, snapshot, stack);
	else if (!snapshot->asleep &&
		 snapshot_chunk_at(snapshot, vec_last(&stack->frames).sp) == snapshot->chunks.items)
		stack_bounds_guess(&plan->bounds, snapshot_sp(snapshot),
				   vec_last(&stack->frames).sp);
	pthread_mutex_unlock(&plan->lock);
}

void space_walk(struct space *space, const struct snapshot *snapshot, struct raw_stack *stack_out)
{
	struct attempt attempt = { .space = space,
				   .snapshot = snapshot,
				   .live = live_memory_of(snapshot->tid),
				   .stack = stack_out };

	stack_out->end = WALK_UNREADABLE;
	if (!capture_image_key(snapshot))
		return;
	stack_out->end = WALK_NO_CODE;
	if (find_layout(&attempt, 0) == SPACE_LAYOUTS &&
	    (snapshot->time_ns >= space->loaded_ns || !space->layouts[0]))
		space_reload(space, snapshot->tid);

	size_t index = find_layout(&attempt, 0);

	if (index < SPACE_LAYOUTS)
		walk_through(&attempt, space->layouts[index]);
	if (index == 0 && should_reload(&attempt))
		reload_and_walk(&attempt);
	if (stack_out->end == WALK_NO_CODE)
		try_late_layout(&attempt);
	if (!stack_out->layout)
		return;
	if (stack_out->end != WALK_COMPLETE && is_unexplained(&attempt))
		try_older_layouts(&attempt);
	learn_bounds(&space->plan, snapshot, stack_out);
	host_weave(&space->host, stack_out);
	host_name_thread(&space->host, stack_out);
}
