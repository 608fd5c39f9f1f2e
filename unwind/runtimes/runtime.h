/*
 * What a language runtime provides. Each is a folder here and a row in table.c. It only reads the
 * target, and trusts nothing that it reads.
 *
 * bound_stack() and capture() run on the tracer's thread, and never two at once for one process.
 * Every other function runs on the walker's, at the same time as those two: what they share needs
 * a lock of the runtime's own, which the walker must not hold over a system call.
 */
#pragma once

#include "base/notes.h"
#include "unwind/layout.h"
#include "unwind/raw_stack.h"
#include "unwind/runtimes/survey.h"
#include "unwind/step.h"
#include "unwind/unwinder.h"

/* One program in one process, until it calls exec. It outlives the runtime's state. */
struct runtime_process {
	pid_t pid, inner_pid;		      /* In sampler's namespace, and in its own. */
	const struct unwind_options *options; /* NULL in a survey. */
	struct notes *notes;		      /* NULL in a survey. */

	/* These are the walker's: a capture reads through live_memory_of(snapshot->tid). */
	struct layout *layout; /* The newest. */
	struct live_memory live;
	pid_t spare_tid; /* Serves `live` if the main thread has ended. */
};

enum attach_result {
	ATTACH_DONE,
	ATTACH_LATER,	/* It is still starting. */
	ATTACH_REFUSED, /* For good; a note has said why. */
};

/* One stack in the making. */
struct runtime_walk {
	const struct runtime *runtime;
	struct runtime_process *process;
	const struct snapshot *snapshot; /* NULL in read_task(). */
	const struct step_context *steps;
	struct raw_stack *stack;

	/*
	 * What capture() appended to snapshot->extra, aligned to 8. NULL if it did not run: the
	 * thread was stopped before attach() had succeeded, or this is a task's snapshot.
	 */
	const void *captured;
	size_t captured_size;
};

enum step_result {
	STEP_DECLINED, /* Not its code: CFI and then the frame pointer are tried. */
	STEP_MOVED,    /* The position is now the caller's, which may be on another stack. */
	STEP_ENDED,    /* walk->stack->end says how: WALK_COMPLETE declares the root. */
};

enum task_result {
	TASK_NOT_PARKED, /* It runs, has ended or has not begun. */
	TASK_CHANGED,	 /* It moved while it was read. This is counted as a loss. */
	TASK_FRAMES,	 /* The walk's stack has its frames. */
	TASK_SNAPSHOT,	 /* The snapshot has its arch, registers and stack, to be walked. */
};

struct task_census {
	size_t count;	  /* Of candidates, which need not all be parked. */
	bool is_complete; /* A whole search has been made at least once. */
};

/* Only `name`, probe(), describe(), attach() and detach() are required. */
struct runtime {
	const char *name; /* Its frames are in the mapping "[language:NAME]". */

	/* Its frames are a file's machine code, so `--frames native` keeps their names. */
	bool is_native_code;

	/* Patterns for fnmatch(3), ending in NULL: plumbing with such a name is not hidden. */
	const char *const *visible_plumbing;

	/*
	 * The same for the file names of libraries that it opens and never closes. No pause is
	 * spent on proving that these are still there.
	 */
	const char *const *lasting_libraries;

	/* Whether region->module holds the runtime. Asked once for each file: try paths first. */
	bool (*probe)(const struct region *region);

	/* Fills in the version, and any further names. It comes without attach(). */
	void (*describe)(struct runtime_process *process, const struct region *region,
			 struct survey *survey);

	/* `region` is the one that probe() accepted, and is valid only during the call. */
	enum attach_result (*attach)(struct runtime_process *process, const struct region *region,
				     void **state_out);
	void (*detach)(void *state);

	/*
	 * Before the stack is copied: the address to copy up to, or 0 to leave that to the walker.
	 * The process may have called exec unnoticed, in which case the answer is not used.
	 */
	uint64_t (*bound_stack)(void *state, const struct snapshot *snapshot);

	/*
	 * After the stack is copied, with the thread still stopped: every read is part of a pause,
	 * so batch them (prefetch.h). It may append to snapshot->extra, and add chunks with
	 * runtime_copy_chunk(). A sleeping thread is not stopped, and has only pc and sp; the
	 * snapshot is thrown away if it woke. If a thread was seen asleep before attach() and has
	 * not moved, this is called late, on the walker's thread.
	 */
	void (*capture)(void *state, struct snapshot *snapshot);

	/* Before the first step. A snapshot may be walked several times. It may move the start. */
	void (*begin)(void *state, struct runtime_walk *walk, struct position *position);

	/*
	 * Asked for each frame before CFI. Unless it declines, it adds that frame itself. It is
	 * also asked in trial walks, whose frames are then dropped, so it should keep no state of
	 * its own.
	 */
	enum step_result (*step)(void *state, struct runtime_walk *walk, struct position *position);

	/*
	 * Asked when a walk ends, completely or not (walk->stack->end). Returns true to go on from
	 * a new position, such as one that the runtime saved on leaving its own code.
	 */
	bool (*resume)(void *state, struct runtime_walk *walk, struct position *position);

	/*
	 * After the last walk of a snapshot: inserts, removes or marks frames as plumbing, and may
	 * change how the stack ends. It is not called with `--frames native`.
	 */
	void (*weave)(void *state, struct runtime_walk *walk);

	/* Appends the thread's full name, or nothing to keep the kernel's. */
	void (*name_thread)(void *state, struct runtime_walk *walk, struct buffer *name_out);

	/*
	 * With `--tasks`: brings the list of candidates up to date. A long search returns at about
	 * `deadline_ns` (CLOCK_MONOTONIC), and goes on at the next call. Nothing is stopped.
	 */
	struct task_census (*find_tasks)(void *state, int64_t deadline_ns);

	/* Reads the candidate with this index, and appends its label to walk->stack->owner. */
	enum task_result (*read_task)(void *state, size_t index, struct runtime_walk *walk,
				      struct snapshot *snapshot_out);
};

/* Ends in NULL. */
extern const struct runtime *const runtime_table[];

/* Whether any runtime lists the file among its lasting libraries. */
bool runtime_keeps_library(const char *path);

/* A frame of the language. Its strings are copied, so they need only last for the call. */
struct language_frame {
	const char *name;
	const char *file; /* May be NULL. */
	int32_t start_line, line;
	uint64_t address; /* As in a raw frame; 0 if it has no machine code. */
	uint64_t sp;
	bool is_inlined; /* In the frame that is added next. */
};

/* These append to the walk's stack. They fail, and set its end, if it is full or has no code. */
bool runtime_add_frame(struct runtime_walk *walk, const struct language_frame *frame);
bool runtime_add_native_frame(struct runtime_walk *walk, const struct position *position);

/* Adds a chunk with as much of the range as can be read, and returns that size. */
size_t runtime_copy_chunk(struct snapshot *snapshot, uint64_t address, size_t size);

/* The thread's id in its own PID namespace. It reads /proc only if that is not sampler's. */
pid_t runtime_inner_tid(const struct runtime_process *process, pid_t tid);

/* The address in the process of a symbol that the region's module defines; 0 if it has none. */
uint64_t runtime_symbol(const struct region *region, const char *name);

/* Takes a reference to the layout. */
void runtime_process_init(struct runtime_process *process, struct layout *layout);
void runtime_process_deinit(struct runtime_process *process);
