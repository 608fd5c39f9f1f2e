/* What there is to know of a process's interpreter before any of its objects is read. */
#pragma once

#include "unwind/runtimes/python/layout.h"
#include "unwind/runtimes/runtime.h"

struct python_version {
	int major, minor;
	bool is_early; /* An alpha or beta, whose layout is not yet final. */
	bool is_free_threaded;
	char text[24];
};

/* It never changes, so any thread may read it. Addresses are the process's. */
struct python_binary {
	struct python_layout layout;
	uint64_t runtime;
	uint64_t code_type, frame_type, string_type, long_type, dict_type;
	uint64_t coroutine_type, generator_type, async_generator_type;
};

/* False if it cannot be told yet. */
bool python_version_read(struct runtime_process *process, const struct region *region,
			 struct python_version *version_out);

enum attach_result python_binary_read(struct runtime_process *process, const struct region *region,
				      struct python_binary *binary_out);
