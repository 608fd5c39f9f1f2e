/* The code cache, and the pieces of generated code in it, which the JVM calls blobs. */
#pragma once

#include "unwind/runtimes/hotspot/tables.h"

enum {
	MAX_CODE_HEAPS = 8
};

struct code_heap {
	uint64_t start, limit, segment_map;
	unsigned segment_shift;
};

/* They are fixed once the JVM has started. `{ 0 }` holds no address. */
struct code_heaps {
	struct code_heap items[MAX_CODE_HEAPS];
	size_t count;
	uint64_t start, size; /* Of all together. */
};

bool code_heaps_load(struct reader *reader, struct code_heaps *heaps_out);

static inline bool code_heaps_hold(const struct code_heaps *heaps, uint64_t address)
{
	return address - heaps->start < heaps->size;
}

enum blob_kind {
	BLOB_STUB,
	BLOB_ROUTINES, /* Many stubs in one blob. */
	BLOB_ADAPTERS, /* Between the calling conventions of the interpreter and of compiled code.
			*/
	BLOB_UPCALL,   /* Through which a foreign function calls Java code. */
	BLOB_INTERPRETER,
	BLOB_METHOD, /* A compiled one, or the wrapper of a native one. */
};

struct blob {
	enum blob_kind kind;
	const char *name; /* As a frame. */
	uint64_t address, code_start, limit;
	uint32_t frame_bytes; /* With the return address; 0 if it has no fixed frame. */

	/* These are a method's, and all but the last are addresses. */
	uint64_t method, entry, frame_complete, stubs;
	uint64_t pcs, pcs_limit, scopes, metadata;
	uint64_t deopt_handlers[2];
	uint32_t original_pc_offset;

	uint64_t identity; /* It includes the number of the compilation, which is never reused. */
	int64_t found_ns, checked_ns, wanted_ns, replaced_ns;
	bool is_gone;
};

struct code;

/* NULL if no blob holds `pc`. */
struct blob *blob_find(struct code *code, uint64_t pc);

/* Whether it was still there at some time after the snapshot. */
bool blob_is_current(struct code *code, struct blob *blob);

/* Whether it is there now, so that what has been read from it is its own. */
bool blob_has_lasted(struct code *code, const struct blob *blob);

/* Asks code->prefetch for what blob_is_current() will read. */
void blob_want(struct code *code, struct blob *blob);
