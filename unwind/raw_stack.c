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
	};

	return phrases[end];
}

void raw_stack_clear(struct raw_stack *stack)
{
	layout_release(TAKE(stack->layout));
	stack->frames.count = 0;
	stack->end = WALK_COMPLETE;
}

void raw_stack_deinit(struct raw_stack *stack)
{
	raw_stack_clear(stack);
	vec_deinit(&stack->frames);
}
