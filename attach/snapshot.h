/* One thread at one moment, as plain data: it can be saved and walked later, on any machine. */
#pragma once

#include <sys/types.h>

#include "base/arch/arch.h"
#include "base/buffer.h"
#include "base/vec.h"

/* A copied piece of the target's memory. */
struct snapshot_chunk {
	uint64_t address;
	size_t offset, size; /* In snapshot.bytes. */
};

/* `{ 0 }` is an empty snapshot. */
struct snapshot {
	/* Filled by attach/. */
	pid_t pid, tid;
	int64_t time_ns; /* CLOCK_MONOTONIC. */
	const struct arch *arch;
	struct registers registers;
	bool asleep; /* Read through /proc: of the registers only pc and sp are known. */
	uint64_t thread_pointer; /* fs_base or tpidr_el0; 0 if unknown. */
	uint64_t
		signature_mask; /* The bits of a return address that pointer authentication uses. */

	/* Filled by the capture hook. The first chunk is the stack. */
	VEC(struct snapshot_chunk) chunks;
	struct buffer bytes;
	struct buffer
		extra; /* What the hook wants to tell the walker, such as a runtime's frames. */
};

/*
 * Copies memory into a snapshot that has its registers. It runs on the tracer's thread while the
 * target's thread is stopped or asleep, so every microsecond in it is a pause: it only reads.
 */
struct capture_hook {
	void (*capture)(void *context, struct snapshot *snapshot);
	void *context;
};

static inline uint64_t snapshot_sp(const struct snapshot *snapshot)
{
	return snapshot->registers.values[snapshot->arch->stack_pointer];
}

/* Empties it for reuse, keeping the allocations. */
static inline void snapshot_clear(struct snapshot *snapshot)
{
	*snapshot = (struct snapshot){
		.chunks = { snapshot->chunks.items, 0, snapshot->chunks.capacity },
		.bytes = { snapshot->bytes.bytes, 0, snapshot->bytes.capacity },
		.extra = { snapshot->extra.bytes, 0, snapshot->extra.capacity },
	};
}

static inline void snapshot_deinit(struct snapshot *snapshot)
{
	vec_deinit(&snapshot->chunks);
	buffer_deinit(&snapshot->bytes);
	buffer_deinit(&snapshot->extra);
}
