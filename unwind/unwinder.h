/*
 * Turns snapshots into raw stacks. Three threads use this: the tracer's, the walker's, and the
 * namer's (see unwind/namer.h). Each function says which; one thread may play all three.
 */
#pragma once

#include "attach/snapshot.h"
#include "base/notes.h"
#include "unwind/raw_stack.h"

/* What all processes share: each file's state, by build id. */
struct unwinder;

/* One process: its mappings as they change, across exec too. */
struct space;

enum frame_choice {
	FRAMES_DEFAULT,
	FRAMES_ALL,    /* A runtime's plumbing too. */
	FRAMES_NATIVE, /* No language frames. */
};

struct unwind_options {
	const char *const *debug_dirs; /* They outlive the unwinder and the namer. */
	size_t debug_dir_count;
	bool debuginfod;
	bool no_lines;
	enum frame_choice frames;
	bool tasks;
};

struct unwinder *unwinder_create(const struct unwind_options *options, struct notes *notes);

/* After every space, raw stack and namer is gone. */
void unwinder_destroy(struct unwinder *unwinder);

/* Any thread. It reads nothing, so it is quick and cannot fail. */
struct space *space_create(struct unwinder *unwinder, pid_t pid);

/* The walker's thread, after the last capture and walk. Raw stacks stay valid. */
void space_destroy(struct space *space);

/*
 * The walker's thread, or any before the first capture. Reads the mappings, opens the files and
 * finds the runtimes now, so that the first capture is a full one. A walk does it when it must.
 */
void space_load(struct space *space);

/* For the tracer's thread: copies the part of the stack that is in use. */
struct capture_hook space_capture_hook(struct space *space);

/* The walker's thread. `stack_out` is empty. */
void space_walk(struct space *space, const struct snapshot *snapshot, struct raw_stack *stack_out);
