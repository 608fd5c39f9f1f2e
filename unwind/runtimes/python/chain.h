/* A chain of Python frames, read but not yet named. */
#pragma once

#include "unwind/runtimes/python/objects.h"

struct python_frame {
	uint64_t code;
	uint64_t instruction; /* An index up to 3.10, and then an address. */
	uint64_t marker;      /* From 3.11 on: an address in the native frame that runs it, or 0. */
	uint64_t copy;	      /* Which copy of the bytecode; 0 is the code object's own. */
};

/* The leaf first. */
typedef VEC(struct python_frame) python_frame_list;

/* Each appends what it reads. WALK_CHANGED means that none of that can be trusted. */
enum walk_end chain_read_thread(struct reader *reader, uint64_t thread_frame,
				python_frame_list *frames);
enum walk_end chain_read_parked(struct reader *reader, uint64_t frame, python_frame_list *frames);

/* Appends one frame, and none of its callers. */
bool chain_read_one(struct reader *reader, uint64_t frame, python_frame_list *frames);
