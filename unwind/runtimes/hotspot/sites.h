/* One place in generated code: its blob, and the Java methods and lines that it stands for. */
#pragma once

#include "unwind/runtimes/hotspot/methods.h"
#include "unwind/runtimes/hotspot/posture.h"

struct scope {
	const struct method *method;
	int32_t line;
};

struct site {
	struct blob *blob;
	struct posture posture; /* Of a pc. */
	bool is_resumable;	/* Of a return address: a frame can be waiting to go on here. */
	uint32_t scope_count;	/* At least 1 in a method, else 0. */
	struct scope scopes[];	/* The innermost first. */
};

static inline uint64_t site_key(uint64_t pc, bool is_return)
{
	return pc << 1 | is_return;
}

/* NULL if there is no code there, or it may not be the code that the snapshot had. */
const struct site *site_find(struct code *code, uint64_t pc, bool is_return);
