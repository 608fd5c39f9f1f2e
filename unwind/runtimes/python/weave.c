#include "unwind/runtimes/python/weave.h"

#include "base/text.h"

#define NOWHERE SIZE_MAX

static size_t next_evaluator(const struct weaver *weaver, const struct raw_stack *stack,
			     size_t from)
{
	for (size_t i = from; i < stack->frames.count; i++) {
		if (landmarks_is_evaluator(&weaver->landmarks, &stack->frames.items[i]))
			return i;
	}
	return NOWHERE;
}

static size_t count_evaluators(const struct weaver *weaver, const struct raw_stack *stack)
{
	size_t count = 0;

	vec_each(frame, &stack->frames)
		count += landmarks_is_evaluator(&weaver->landmarks, frame);
	return count;
}

/* A greenlet's stack has no root: above its first function are the remains of other greenlets. */
static bool cut_at_greenlet(const struct weaver *weaver, struct raw_stack *stack)
{
	vec_each(frame, &stack->frames) {
		if (!landmarks_is_interpreter(&weaver->landmarks, frame) &&
		    landmarks_is_greenlet(frame->region)) {
			stack->frames.count = frame - stack->frames.items + 1;
			stack->end = WALK_COMPLETE;
			return true;
		}
	}
	return false;
}

/* The native frame whose part of the stack holds the marker. */
static size_t find_marker(const struct raw_stack *stack, size_t from, uint64_t marker)
{
	const struct raw_frame *frames = stack->frames.items;

	for (size_t i = from; i + 1 < stack->frames.count; i++) {
		if (frames[i].sp <= marker && marker < frames[i + 1].sp)
			return i;
	}
	return NOWHERE;
}

/* A native stack that is cut short has no place for the older frames, which then follow it. */
static bool place_by_markers(struct weaver *weaver, const struct raw_stack *stack,
			     const python_frame_list *frames)
{
	size_t place = 0;

	for (size_t i = 0; i < frames->count; i++) {
		if (place != NOWHERE)
			place = find_marker(stack, place, frames->items[i].marker);
		if (place == NOWHERE ? stack->end == WALK_COMPLETE
				     : !landmarks_is_interpreter(&weaver->landmarks,
								 &stack->frames.items[place]))
			return false;
		weaver->placed.items[i].place = place;
	}
	return true;
}

/* Up to 3.10 each frame has an evaluator of its own. The newest may be on its way in or out. */
static void place_in_pairs(struct weaver *weaver, struct raw_stack *stack)
{
	size_t evaluators = count_evaluators(weaver, stack), count = weaver->placed.count;
	size_t place = next_evaluator(weaver, stack, 0);

	if (stack->end == WALK_COMPLETE && evaluators == count + 1) {
		place = next_evaluator(weaver, stack, place + 1);
	} else if (stack->end == WALK_COMPLETE && evaluators != count) {
		/* C code has made up frames, so which native ones go between them is unknown. */
		stack->frames.count = MIN(stack->frames.count, place);
		stack->end = WALK_CHANGED;
		place = NOWHERE;
	}
	vec_each(placed, &weaver->placed) {
		placed->place = place;
		if (place != NOWHERE)
			place = next_evaluator(weaver, stack, place + 1);
	}
}

static bool name_frames(struct weaver *weaver, struct code_cache *codes,
			const python_frame_list *frames)
{
	weaver->placed.count = 0;
	vec_each(frame, frames) {
		struct placed_frame placed = { 0 };
		enum frame_verdict verdict = code_cache_name(codes, frame, &placed.frame);

		if (verdict == FRAME_TORN)
			return false;
		if (verdict == FRAME_INTERNAL)
			placed.frame.name = NULL;
		vec_push(&weaver->placed, placed);
	}
	return true;
}

static void add_marker(struct runtime_walk *walk, const char *name)
{
	runtime_add_frame(walk, &(struct language_frame){ .name = name });
}

static void add_native(struct weaver *weaver, struct runtime_walk *walk, size_t index,
		       bool *is_collecting)
{
	struct landmarks *landmarks = &weaver->landmarks;
	struct raw_frame frame = weaver->native.items[index];
	bool is_root = index + 1 == weaver->native.count;

	if (landmarks_is_interpreter(landmarks, &frame)) {
		if (index && landmarks_is_gil_wait(landmarks, &weaver->native.items[index - 1]))
			add_marker(walk, FRAME_GIL);
		frame.runtime = walk->runtime;
		frame.is_plumbing = landmarks->is_shared ? landmarks_is_evaluator(landmarks, &frame)
							 : weaver->placed.count && !is_root;
	}
	vec_push(&walk->stack->frames, frame);
	if (*is_collecting && landmarks_is_collector(landmarks, &frame)) {
		add_marker(walk, FRAME_COLLECTOR);
		*is_collecting = false;
	}
}

static void merge(struct weaver *weaver, struct runtime_walk *walk, bool is_collecting)
{
	struct raw_stack *stack = walk->stack;
	size_t next = 0;

	weaver->native.count = 0;
	vec_each(frame, &stack->frames)
		vec_push(&weaver->native, *frame);
	stack->frames.count = 0;
	vec_each(placed, &weaver->placed) {
		while (next < MIN(placed->place, weaver->native.count))
			add_native(weaver, walk, next++, &is_collecting);
		if (placed->frame.name && !runtime_add_frame(walk, &placed->frame))
			return;
	}
	while (next < weaver->native.count)
		add_native(weaver, walk, next++, &is_collecting);
}

static bool is_event_loop(const struct language_frame *frame)
{
	static const char *const loops[][2] = {
		{ "run_forever", "/asyncio/base_events.py" },
		{ "run", "/asyncio/runners.py" },
		{ "run", "/gevent/hub.py" },
		{ "run", "/eventlet/hubs/hub.py" },
	};

	for (size_t i = 0; frame->name && i < ARRAY_SIZE(loops); i++) {
		if (text_ends_with(frame->name, loops[i][0]) &&
		    text_ends_with(frame->file, loops[i][1]))
			return true;
	}
	return false;
}

static void suggest_tasks(struct weaver *weaver, const struct runtime_process *process,
			  bool has_tasks)
{
	if (process->options->tasks || weaver->has_suggested_tasks)
		return;
	vec_each(placed, &weaver->placed)
		has_tasks = has_tasks || is_event_loop(&placed->frame);
	if (has_tasks)
		notes_add(
			process->notes,
			"this Python uses greenlets or asyncio: add --tasks to see where its parked tasks wait");
	weaver->has_suggested_tasks = has_tasks;
}

/* The evaluator links its cframe in first, while that still holds what an earlier call left. */
static bool is_half_entered(const struct weaver *weaver, const struct raw_stack *stack,
			    const python_frame_list *frames)
{
	return frames->count && find_marker(stack, 0, frames->items[0].marker) == 0 &&
	       landmarks_is_entering(&weaver->landmarks, stack->frames.items);
}

static bool resolve(struct weaver *weaver, struct code_cache *codes, struct runtime_walk *walk)
{
	const struct python_capture *capture = walk->captured;
	python_frame_list frames = { (struct python_frame *)capture->frames, capture->frame_count,
				     0 };
	const char *records = (const char *)&capture->frames[capture->frame_count];

	code_cache_learn(codes, records, (const char *)capture + walk->captured_size - records,
			 capture->time_ns);
	if (capture->end == WALK_CHANGED ||
	    (codes->binary->layout.cframe_previous &&
	     is_half_entered(weaver, walk->stack, &frames)) ||
	    !code_cache_confirm(codes, &frames, capture->time_ns, false) ||
	    !name_frames(weaver, codes, &frames))
		return false;
	if (capture->end != WALK_COMPLETE)
		walk->stack->end = capture->end;
	if (codes->binary->layout.code_bytecode)
		return place_by_markers(weaver, walk->stack, &frames);
	if (frames.count)
		place_in_pairs(weaver, walk->stack);
	return true;
}

void weaver_run(struct weaver *weaver, struct code_cache *codes, struct runtime_walk *walk)
{
	const struct python_capture *capture = walk->captured;
	struct raw_stack *stack = walk->stack;
	bool in_greenlet = cut_at_greenlet(weaver, stack);
	size_t evaluators = count_evaluators(weaver, stack);

	/* In the middle of a switch, the frames may be partly one greenlet's and partly another's.
	 */
	if (in_greenlet && !evaluators) {
		add_marker(walk, FRAME_SWITCH);
		return;
	}
	if (!capture || !capture->pthread) {
		if (evaluators)
			stack->end = WALK_NO_LANGUAGE;
		return;
	}
	if (!resolve(weaver, codes, walk) || (!capture->frame_count && evaluators > 1)) {
		stack->end = WALK_CHANGED;
		return;
	}
	/* A stack that is too deep lacks its oldest Python frames, so the native ones end there
	 * too. */
	if (capture->end == WALK_TOO_DEEP && weaver->placed.count)
		stack->frames.count = MIN(stack->frames.count, vec_last(&weaver->placed).place);
	suggest_tasks(weaver, walk->process, in_greenlet);
	merge(weaver, walk, capture->is_collecting);
}

void weaver_deinit(struct weaver *weaver)
{
	vec_deinit(&weaver->native);
	vec_deinit(&weaver->placed);
}
