/*
 * Recognises the few native functions that matter, from exported symbols and the code itself, so
 * that it works as well in a stripped interpreter.
 */
#pragma once

#include "unwind/cfi.h"
#include "unwind/raw_stack.h"

/* An optimising compiler moves a function's rare paths to a nameless second part. */
struct split_function {
	struct code_range parts[2];
	struct code_range entry; /* Its first instructions, which no jump leads back to. */
};

struct landmarks {
	uint64_t module_serial;
	bool is_shared; /* The module is some other program, with the interpreter linked in. */
	struct split_function evaluator, collector;
	uint64_t libc_serial; /* Of the region that the next two are in. */
	struct code_range timed_wait, wait;
};

void landmarks_find(struct landmarks *landmarks, const struct region *region);

bool landmarks_is_interpreter(const struct landmarks *landmarks, const struct raw_frame *frame);
bool landmarks_is_evaluator(const struct landmarks *landmarks, const struct raw_frame *frame);
bool landmarks_is_entering(const struct landmarks *landmarks, const struct raw_frame *frame);
bool landmarks_is_collector(const struct landmarks *landmarks, const struct raw_frame *frame);

/* `frame` was called by the interpreter, whose only condition variables are the GIL's. */
bool landmarks_is_gil_wait(struct landmarks *landmarks, const struct raw_frame *frame);

bool landmarks_is_greenlet(const struct region *region);
