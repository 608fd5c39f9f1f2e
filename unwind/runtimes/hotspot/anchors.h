/*
 * When Java code calls native code it saves its last frame in the thread's anchor. When native code
 * calls Java code, that anchor moves to a wrapper on the stack.
 */
#pragma once

#include "unwind/runtimes/hotspot/frames.h"

/* A thread's own anchor. `{ 0 }` is one that is not set. */
struct anchor {
	uint64_t thread;
	struct frame frame;
	bool is_deoptimizing; /* Its newest frames are being rewritten. */
	bool is_doubtful; /* It may be that of an older frame, to which the thread has returned. */
};

/* It is one system call. */
struct anchor anchor_read(const struct tables *tables, struct memory *memory, uint64_t thread);

/* The same after the thread has gone on. It is not set unless the frame is still as it was. */
struct anchor anchor_read_late(const struct trail *trail, uint64_t thread);

/* The Java frame that called the native frames at the end of the walk's stack, if that is known. */
bool anchor_find(const struct trail *trail, const struct anchor *own, struct frame *frame_out);

bool is_call_stub(const struct trail *trail, const struct raw_frame *frame);
