/* Frames of generated code that are whole, as all but the newest are. */
#pragma once

#include "unwind/runtimes/hotspot/sites.h"
#include "unwind/runtimes/runtime.h"

#define FRAME_GAP "[gap]"

struct frame {
	uint64_t pc, sp, fp; /* `fp` is 0 if it is unknown. */
};

/* One walk through Java frames. */
struct trail {
	struct code *code;
	struct runtime_walk *walk;
	uint64_t call_stub_return; /* Where Java code returns to the native code that called it. */
};

/* What runs in a frame. */
struct activity {
	const struct site *site;
	const struct method *method; /* If it is interpreted. */
	uint32_t index;		     /* Of its bytecode. */
};

/* A word of the stack; 0 if the snapshot lacks it. */
uint64_t trail_word(const struct trail *trail, uint64_t address);

/* The same for a return address. */
uint64_t trail_pc(const struct trail *trail, uint64_t address);

/* The caller of a frame that ends at `limit`, in a saved frame pointer and a return address. */
struct frame frame_above(const struct trail *trail, uint64_t limit);

/* For a frame that waits at a return address. False if it makes no sense. */
bool frame_inspect(const struct trail *trail, const struct frame *frame, struct activity *out);

/* `pointer` is the register that may hold the bytecode's address, or 0. */
bool frame_inspect_interpreted(const struct trail *trail, const struct frame *frame,
			       uint64_t pointer, struct activity *activity);

/* For an interpreted frame, or one of a fixed size. */
struct frame frame_caller(const struct trail *trail, const struct frame *frame,
			  const struct blob *blob);

/* Whether this frame and its next few callers make sense. */
bool frame_is_credible(const struct trail *trail, struct frame frame);

/* Looks for a credible frame whose return address is in this range. Stale words can mislead it. */
bool frame_search(const struct trail *trail, uint64_t start, uint64_t limit, struct frame *out);

/* These add to the walk's stack, and fail if that is full. */
bool frame_add(const struct trail *trail, const struct frame *frame, uint64_t address,
	       const struct activity *activity);
bool frame_add_gap(const struct trail *trail, uint64_t sp);

/* Adds the frame and its callers up to native code, and leaves that in `frame`. */
enum step_result frames_follow(const struct trail *trail, struct frame *frame);

/* Where the frame of the call stub has the address of its JavaCallWrapper. */
uint64_t frame_wrapper_slot(const struct trail *trail, const struct frame *frame);
