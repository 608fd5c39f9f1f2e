/* The memory that a snapshot has copied. */
#pragma once

#include "attach/snapshot.h"
#include "base/memory.h"

struct snapshot_memory {
	struct memory memory;
	const struct snapshot *snapshot;
};

/* A read stays within one chunk. */
struct snapshot_memory snapshot_memory_of(const struct snapshot *snapshot);

/* The chunk that holds the most from `address` on, or NULL. */
const struct snapshot_chunk *snapshot_chunk_at(const struct snapshot *snapshot, uint64_t address);

/* Reads a word of the target's size. It is quickest in the first chunk, the stack. */
static inline bool snapshot_read_word(const struct snapshot *snapshot, uint64_t address,
				      uint64_t *value_out)
{
	const struct snapshot_chunk *chunk = snapshot->chunks.items;
	size_t size = snapshot->arch->word_bytes;
	uint32_t narrow;

	if (!snapshot->chunks.count || address - chunk->address >= chunk->size)
		chunk = snapshot_chunk_at(snapshot, address);
	if (!chunk || chunk->size - (address - chunk->address) < size)
		return false;

	const char *bytes = snapshot->bytes.bytes + chunk->offset + (address - chunk->address);

	if (size == sizeof(*value_out)) {
		memcpy(value_out, bytes, sizeof(*value_out));
	} else {
		memcpy(&narrow, bytes, sizeof(narrow));
		*value_out = narrow;
	}
	return true;
}
