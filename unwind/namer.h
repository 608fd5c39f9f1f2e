/*
 * Turns raw stacks into named frames, looking each distinct address up once. It may take seconds
 * over large debug data, so it has a thread of its own and never holds up a capture or a walk.
 */
#pragma once

#include "profile/catalog.h"
#include "unwind/unwinder.h"

#define FRAME_GENERATED "[generated code]" /* JIT code that no perf map names. */

struct namer *namer_create(const struct unwind_options *options, struct notes *notes);
void namer_destroy(struct namer *namer);

/*
 * Appends the stack's frames, the leaf first, and `[truncated]` unless it is complete. They are
 * in namer_catalog().
 */
void namer_name(struct namer *namer, const struct raw_stack *stack, frame_list *frames);

/* Any thread: whether its names come from a perf map, which may be rewritten or removed. */
bool namer_is_urgent(const struct raw_stack *stack);

/* The code of the executable that the stack's process ran; NULL if unknown. */
const struct mapping *namer_main_mapping(struct namer *namer, const struct raw_stack *stack);

/* The caller may add frames of its own. */
struct catalog *namer_catalog(struct namer *namer);

/* Lets namer_trim() drop the process's frames early. */
void namer_end_process(struct namer *namer, pid_t pid);

/*
 * Keeps memory bounded; call it now and then. Returns true if it emptied the catalog, which ends
 * the life of every frame given out so far.
 */
bool namer_trim(struct namer *namer);

/* Any thread, or a signal handler: ends a download under way and starts no other. */
void namer_interrupt(struct namer *namer);

/* Adds the notes that sum up the run's downloads. */
void namer_conclude(struct namer *namer);

/* Says which code has had no names so far, and what to do about it. */
void namer_describe_unnamed(struct namer *namer, struct notes *notes);
