/* Reads a target's memory, live or from a copy. Every read can fail. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

struct memory {
	/* Returns how many bytes it read, from the start of the range. */
	size_t (*read)(struct memory *memory, uint64_t address, void *bytes_out, size_t size);
};

static inline bool memory_read(struct memory *memory, uint64_t address, void *bytes_out,
			       size_t size)
{
	return memory->read(memory, address, bytes_out, size) == size;
}

static inline bool memory_read_u64(struct memory *memory, uint64_t address, uint64_t *value_out)
{
	return memory_read(memory, address, value_out, sizeof(*value_out));
}

/* The memory of a running process, through any one of its live threads. */
struct live_memory {
	struct memory memory;
	pid_t tid;
};

struct live_memory live_memory_of(pid_t tid);
