/* Puts a capture's Python frames among the native ones, each before the frame that runs it. */
#pragma once

#include "unwind/runtimes/python/capture.h"
#include "unwind/runtimes/python/landmarks.h"

#define FRAME_GIL "[waiting for the GIL]"
#define FRAME_COLLECTOR "[garbage collection]"
#define FRAME_SWITCH "[switching greenlets]"

struct placed_frame {
	struct language_frame frame;
	size_t place; /* The index of the native frame that runs it. */
};

struct weaver {
	struct landmarks landmarks;
	VEC(struct raw_frame) native; /* These two are scratch. */
	VEC(struct placed_frame) placed;
	bool has_suggested_tasks;
};

void weaver_run(struct weaver *weaver, struct code_cache *codes, struct runtime_walk *walk);
void weaver_deinit(struct weaver *weaver);
