/* Bytes that pose as a process's memory. */
#pragma once

#include <string.h>

#include "base/alloc.h"
#include "base/memory.h"

struct bytes_memory {
	struct memory memory;
	uint64_t address;
	const void *bytes;
	size_t size;
};

static inline size_t bytes_memory_read(struct memory *memory, uint64_t address, void *bytes_out,
				       size_t size)
{
	const struct bytes_memory *source = CONTAINER_OF(memory, struct bytes_memory, memory);
	uint64_t offset = address - source->address;

	if (offset >= source->size)
		return 0;
	size = MIN(size, source->size - offset);
	memcpy(bytes_out, (const char *)source->bytes + offset, size);
	return size;
}

static inline struct bytes_memory bytes_memory_at(uint64_t address, const void *bytes, size_t size)
{
	return (struct bytes_memory){ { bytes_memory_read }, address, bytes, size };
}
