/* A named stack that several pieces of a thread's time share. One thread at a time. */
#pragma once

#include "attach/sighting.h"
#include "profile/catalog.h"
#include "unwind/raw_stack.h"

struct stack {
	size_t references;
	enum walk_end end;
	enum loss loss;		       /* Why there is no real stack, if there is none. */
	const struct catalog *catalog; /* The one that holds its frames. */
	char *thread_name; /* The runtime's name for the thread; NULL to use the kernel's. */
	size_t depth;
	const struct location *frames[]; /* The leaf first. */
};

/* The frames may be from any catalog; the stack has copies in `catalog`. */
struct stack *stack_create(struct catalog *catalog, const frame_list *frames, enum walk_end end);

/* One frame, such as FRAME_UNSAMPLED. */
struct stack *stack_create_marker(struct catalog *catalog, const char *name, enum loss loss);

/* Makes *holder, which may hold another, a reference to `stack`. Either may be NULL. */
void stack_assign(struct stack **holder, struct stack *stack);
void stack_release(struct stack **holder);

bool stack_equal(const struct stack *a, const struct stack *b);

/* Moves the frames to another catalog. Accepts NULL. */
void stack_move(struct stack *stack, struct catalog *catalog);

/* Appends the frames that the text of /proc/PID/stack names. */
void stack_add_kernel_frames(struct catalog *catalog, const char *text, frame_list *frames);
