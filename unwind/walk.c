#include "unwind/walk.h"

#include "unwind/calls.h"
#include "unwind/machine.h"
#include "unwind/runtimes/host.h"
#include "unwind/search.h"
#include "unwind/snapshot_memory.h"

enum {
	MAX_REMEMBERED = 65536,
	MAX_RESUMES = 256,
	MAX_EFFORT = 1 << 20, /* About one unit for each word or instruction looked at. */
	MAX_RECORD_GAP_BYTES = 64 << 10,
};

#define WALK_GOES_ON WALK_END_COUNT

/* For code that has no module. */
static const struct row no_row = { .flags = ROW_MISSING };

/* The result of the system call is in the first register on each architecture. */
static bool is_new_thread(const struct row *row, const struct position *position)
{
	return row->flags & ROW_AFTER_CLONE && registers_has(&position->registers, 0) &&
	       !position->registers.values[0];
}

/*
 * On aarch64 musl's start-up code reaches the function that calls main by jumps alone, so only its
 * record of zeros marks the root. The frame pointer counts if a record led here, or if it is where
 * gcc puts the record.
 */
static bool has_last_record(struct walk *walk, const struct position *position)
{
	const struct snapshot *snapshot = walk->snapshot;
	const struct arch *arch = snapshot->arch;
	uint64_t record = position->registers.values[arch->frame_pointer], outer, link;

	return arch->link_register >= 0 && position->is_return &&
	       registers_has(&position->registers, arch->frame_pointer) &&
	       (position->sp_is_estimate || record == position_sp(position, arch)) &&
	       snapshot_read_word(snapshot, record, &outer) && !outer &&
	       snapshot_read_word(snapshot, record + arch->word_bytes, &link) && !link &&
	       !calls_callee(walk, position->registers.pc);
}

static enum walk_end step_by_cfi(struct walk *walk, const struct row *row, struct raw_stack *stack,
				 struct position *position)
{
	switch (step_by_row(&walk->steps, row, vec_last(&stack->frames).region->bias, position)) {
	case OUTCOME_OK:
		return WALK_GOES_ON;
	case OUTCOME_UNKNOWN_REGISTER:
		return search_caller(walk, row, stack, position) ? WALK_GOES_ON : WALK_NO_RULE;
	case OUTCOME_UNREADABLE:
		return WALK_UNREADABLE;
	default:
		return WALK_NO_RULE;
	}
}

static bool accept_if_returns(struct walk *walk, const struct position *caller,
			      struct position *position)
{
	if (!calls_is_return_address(walk, caller->registers.pc))
		return false;
	*position = *caller;
	return true;
}

/* Each of these ways is a guess, which counts only if it finds a return address. */
static enum walk_end step_without_cfi(struct walk *walk, const struct row *row,
				      const struct region *region, struct position *position)
{
	const struct arch *arch = walk->snapshot->arch;
	struct position caller = *position;

	if (row->flags & ROW_INFERRED && !step_by_row(&walk->steps, row, region->bias, &caller) &&
	    accept_if_returns(walk, &caller, position))
		return WALK_GOES_ON;
	if (row_is_root(row, region))
		return WALK_COMPLETE;
	if (region->module && position->is_return && search_root(walk, position))
		return WALK_GOES_ON;
	caller = *position;

	enum outcome outcome = step_by_frame_pointer(&walk->steps, &caller);

	if (outcome == OUTCOME_OK && accept_if_returns(walk, &caller, position))
		return WALK_GOES_ON;
	walk->met_unknown_code = true;
	/* A register that points far away is no frame pointer, rather than one to a missing frame.
	 */
	if (outcome == OUTCOME_UNREADABLE &&
	    position->registers.values[arch->frame_pointer] - position_sp(position, arch) <
		    MAX_RECORD_GAP_BYTES)
		return WALK_UNREADABLE;
	return WALK_NO_RULE;
}

/* Moves from the last frame to its caller by the best means that this one frame offers. */
static enum walk_end step(struct walk *walk, const struct row *row, struct raw_stack *stack,
			  struct position *position)
{
	const struct region *region = vec_last(&stack->frames).region;

	if (is_new_thread(row, position) || (region->module && has_last_record(walk, position)))
		return WALK_COMPLETE;
	if (row->flags & (ROW_MISSING | ROW_INFERRED))
		return step_without_cfi(walk, row, region, position);
	if (row_is_root(row, region))
		return WALK_COMPLETE;
	return step_by_cfi(walk, row, stack, position);
}

/* A caller lies above its callee, but for a leaf that has no frame and a switch of stacks. */
static bool is_progress(const struct row *row, const struct raw_stack *stack, uint64_t sp,
			const struct arch *arch)
{
	const struct raw_frame *callee = &vec_last(&stack->frames);

	if (sp > callee->sp)
		return true;
	if (sp == callee->sp)
		return callee->is_exact && !(row->flags & ROW_SIGNAL);
	return row->flags & ROW_SIGNAL || row->cfa.kind != RULE_REGISTER ||
	       row->cfa.number != arch->stack_pointer;
}

/* A loop needs a step down, and must then come back to a frame from before that. */
static bool is_revisit(const struct raw_stack *stack, size_t before_descent, uint64_t sp)
{
	for (size_t i = 0; i < before_descent; i++) {
		if (stack->frames.items[i].sp == sp)
			return true;
	}
	return false;
}

enum walk_end walk_continue(struct walk *walk, struct position *position, struct raw_stack *stack)
{
	const struct arch *arch = walk->snapshot->arch;
	struct region *region = NULL;
	size_t before_descent = 0;

	/* A runtime's step need not add a frame. */
	for (size_t steps = 0; steps < STACK_MAX_FRAMES && stack->frames.count < STACK_MAX_FRAMES;
	     steps++) {
		enum step_result taken = host_step(walk->host, position);

		if (taken == STEP_MOVED)
			continue;
		if (taken == STEP_ENDED) {
			walk->met_unknown_code |= stack->end == WALK_NO_CODE;
			return stack->end;
		}

		uint64_t pc = position->registers.pc, sp = position_sp(position, arch);

		if (!region || pc <= region->start || pc >= region->limit)
			region = walk_find_region(walk, pc, position->is_return);
		if (!region) {
			walk->met_unknown_code = true;
			return WALK_NO_CODE;
		}

		const struct row *row = region->module ? row_cache_get(&walk->walker->rows, region,
								       pc, position->is_return)
						       : &no_row;
		bool is_exact =
			!position->is_return || row->flags & ROW_TRAMPOLINE || pc == region->start;

		vec_push(&stack->frames, (struct raw_frame){ .region = region,
							     .address = pc - !is_exact,
							     .sp = sp,
							     .is_exact = is_exact });

		enum walk_end end = step(walk, row, stack, position);

		if (end != WALK_GOES_ON)
			return end;
		if (position_sp(position, arch) < sp)
			before_descent = stack->frames.count;
		if (!is_progress(row, stack, position_sp(position, arch), arch) ||
		    is_revisit(stack, before_descent, position_sp(position, arch)))
			return WALK_NO_RULE;
	}
	return WALK_TOO_DEEP;
}

static void forget_sites(struct walker *walker)
{
	map_deinit(&walker->site_lists);
	vec_deinit(&walker->sites);
}

static void trim(struct walker *walker)
{
	row_cache_trim(&walker->rows);
	if (walker->links.count > MAX_REMEMBERED)
		map_deinit(&walker->links);
	if (walker->shapes.count > MAX_REMEMBERED)
		map_deinit(&walker->shapes);
	if (walker->sites.count > MAX_REMEMBERED)
		forget_sites(walker);
}

void walk_run(struct walk *walk, struct raw_stack *stack)
{
	const struct snapshot *snapshot = walk->snapshot;
	struct position position = { .registers = snapshot->registers };

	trim(walk->walker);
	walk->steps = (struct step_context){ snapshot, machine_for(snapshot->arch)->preserved };
	walk->met_unknown_code = false;
	walk->effort_left = MAX_EFFORT;
	stack->frames.count = stack->texts.size = 0;
	host_begin(walk->host, &walk->steps, stack, &position);
	stack->end = walk_continue(walk, &position, stack);
	for (int i = 0; i < MAX_RESUMES && host_resume(walk->host, &position); i++)
		stack->end = walk_continue(walk, &position, stack);
}

void walker_deinit(struct walker *walker)
{
	row_cache_deinit(&walker->rows);
	map_deinit(&walker->links);
	map_deinit(&walker->shapes);
	forget_sites(walker);
}
