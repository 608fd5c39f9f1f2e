#include "unwind/walk.h"

#include "unwind/machine.h"

static bool is_root(const struct row *row, const struct region *region,
		    const struct position *position)
{
	const struct registers *registers = &position->registers;

	if (row->flags & ROW_AFTER_CLONE && registers_has(registers, 0) && !registers->values[0])
		return true;
	return row->flags & ROW_ROOT || (row->flags & ROW_ENTRY && region->is_program);
}

static enum walk_end walk_from(struct walk *walk, struct position *position,
			       struct raw_stack *stack)
{
	const struct arch *arch = walk->snapshot->arch;

	while (stack->frames.count < STACK_MAX_FRAMES) {
		uint64_t pc = position->registers.pc, sp = position_sp(position, arch);
		struct region *region = layout_find(walk->layout, pc - position->is_return);
		const struct row *row = NULL;

		if (!region) {
			walk->met_unknown_code = true;
			return WALK_NO_CODE;
		}
		if (region->module)
			row = row_cache_get(&walk->walker->rows, region, pc, position->is_return);
		vec_push(&stack->frames,
			 (struct raw_frame){ region, pc - position->is_return, sp });
		if (row && is_root(row, region, position))
			return WALK_COMPLETE;

		enum outcome outcome =
			row && !(row->flags & ROW_MISSING)
				? step_by_row(&walk->steps, row, region->bias, position)
				: step_by_frame_pointer(&walk->steps, position);

		if (outcome)
			return outcome == OUTCOME_UNREADABLE ? WALK_UNREADABLE : WALK_NO_RULE;
		if (position->is_return && position_sp(position, arch) < sp)
			return WALK_NO_RULE;
	}
	return WALK_TOO_DEEP;
}

void walk_run(struct walk *walk, struct raw_stack *stack)
{
	const struct snapshot *snapshot = walk->snapshot;
	struct position position = { .registers = snapshot->registers };

	row_cache_trim(&walk->walker->rows);
	walk->steps = (struct step_context){ snapshot, machine_for(snapshot->arch)->preserved };
	walk->met_unknown_code = false;
	stack->frames.count = 0;
	stack->end = walk_from(walk, &position, stack);
}

void walker_deinit(struct walker *walker)
{
	row_cache_deinit(&walker->rows);
}
