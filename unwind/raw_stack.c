#include "unwind/raw_stack.h"

#include "unwind/layout.h"

const char *walk_end_describe(enum walk_end end)
{
	static const char *const phrases[WALK_END_COUNT] = {
		[WALK_COMPLETE] = "complete",
		[WALK_TOO_DEEP] = "too deep",
		[WALK_UNREADABLE] = "stack not readable",
		[WALK_NO_RULE] = "no unwind information",
		[WALK_NO_CODE] = "code unknown or already unloaded",
		[WALK_CHANGED] = "the runtime's memory changed while it was read",
		[WALK_NO_LANGUAGE] = "the runtime's frames could not be found",
	};

	return phrases[end];
}

size_t raw_stack_size_bytes(const struct raw_stack *stack)
{
	return stack->frames.capacity * sizeof(struct raw_frame) + stack->texts.capacity +
	       stack->owner.capacity;
}

void raw_stack_clear(struct raw_stack *stack)
{
	layout_release(TAKE(stack->layout));
	stack->frames.count = stack->texts.size = stack->owner.size = 0;
	stack->end = WALK_COMPLETE;
}

void raw_stack_deinit(struct raw_stack *stack)
{
	raw_stack_clear(stack);
	vec_deinit(&stack->frames);
	buffer_deinit(&stack->texts);
	buffer_deinit(&stack->owner);
}
