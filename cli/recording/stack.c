#include "cli/recording/stack.h"

struct stack *stack_create(struct catalog *catalog, const frame_list *frames, enum walk_end end)
{
	struct stack *stack = xmalloc(sizeof(*stack) + frames->count * sizeof(stack->frames[0]));

	*stack = (struct stack){
		.references = 1, .end = end, .catalog = catalog, .depth = frames->count
	};
	for (size_t i = 0; i < frames->count; i++)
		stack->frames[i] = catalog_adopt(catalog, frames->items[i]);
	return stack;
}

struct stack *stack_create_marker(struct catalog *catalog, const char *name, enum loss loss)
{
	const struct location *frame = catalog_named(catalog, name, NULL);
	struct stack *stack = stack_create(catalog, &(frame_list){ &frame, 1, 1 }, WALK_COMPLETE);

	stack->loss = loss;
	return stack;
}

void stack_assign(struct stack **holder, struct stack *stack)
{
	if (stack)
		stack->references++;
	stack_release(holder);
	*holder = stack;
}

void stack_release(struct stack **holder)
{
	if (*holder && !--(*holder)->references) {
		free((*holder)->thread_name);
		free(*holder);
	}
	*holder = NULL;
}

bool stack_equal(const struct stack *a, const struct stack *b)
{
	return a->depth == b->depth && a->end == b->end && a->loss == b->loss &&
	       strcmp(a->thread_name ?: "", b->thread_name ?: "") == 0 &&
	       memcmp(a->frames, b->frames, a->depth * sizeof(a->frames[0])) == 0;
}

void stack_move(struct stack *stack, struct catalog *catalog)
{
	if (!stack || stack->catalog == catalog)
		return;
	stack->catalog = catalog;
	for (size_t i = 0; i < stack->depth; i++)
		stack->frames[i] = catalog_adopt(catalog, stack->frames[i]);
}

void stack_add_kernel_frames(struct catalog *catalog, const char *text, frame_list *frames)
{
	/* Each line is like "[<0>] do_nanosleep+0x5e/0x140 [module]". */
	while ((text = strstr(text, "] "))) {
		text += 2;

		AUTO_FREE char *name = xstrndup(text, strcspn(text, "+ \n"));

		vec_push(frames, catalog_named(catalog, name, MAPPING_KERNEL));
		text += strcspn(text, "\n");
	}
}
