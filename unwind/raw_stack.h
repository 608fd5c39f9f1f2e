/* A stack that has been walked but not named: what goes from the walker to the namer. */
#pragma once

#include "base/buffer.h"
#include "base/vec.h"

enum {
	STACK_MAX_FRAMES = 16384
};

struct raw_frame {
	struct region *region; /* The executable mapping that holds `address`; NULL if named. */
	uint64_t address; /* The pc of a leaf or an interrupted frame, else return address - 1. */
	uint64_t sp;	  /* The frame lies between this and its caller's. */
	bool is_exact;	  /* `address` is a pc, and not inside a call. */

	/* A runtime names its frames at once: their code may be gone before the namer comes. */
	const struct runtime *runtime; /* The one that named it, or whose plumbing it is. */
	uint32_t text_offset;	       /* In the stack's `texts`: the name and then the file. */
	int32_t start_line, line;
	bool is_named, is_inlined;
	bool is_plumbing; /* A native frame that is shown only with `--frames all`. */
};

/* Why a walk ended. All but the first put `[truncated]` at the root. */
enum walk_end {
	WALK_COMPLETE,
	WALK_TOO_DEEP,
	WALK_UNREADABLE,
	WALK_NO_RULE,
	WALK_NO_CODE,
	WALK_CHANGED,
	WALK_NO_LANGUAGE,
	WALK_END_COUNT,
};

/* `{ 0 }` is an empty one. It may be moved, and named on another thread than walked it. */
struct raw_stack {
	VEC(struct raw_frame) frames; /* The leaf first; empty only if the walk failed. */
	enum walk_end end;
	struct layout *layout; /* A counted reference that keeps the frames' regions alive. */
	struct buffer texts;
	struct buffer owner; /* The runtime's name for the thread or task; empty if it has none. */
};

/* A phrase for the summary, such as "too deep". */
const char *walk_end_describe(enum walk_end end);

size_t raw_stack_size_bytes(const struct raw_stack *stack);

/* Drops its references and empties it for reuse, keeping the allocations. Any thread. */
void raw_stack_clear(struct raw_stack *stack);
void raw_stack_deinit(struct raw_stack *stack);
