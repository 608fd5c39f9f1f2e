#include "unwind/snapshot_memory.h"

const struct snapshot_chunk *snapshot_chunk_at(const struct snapshot *snapshot, uint64_t address)
{
	const struct snapshot_chunk *best = NULL;

	vec_each(chunk, &snapshot->chunks) {
		if (address - chunk->address < chunk->size &&
		    (!best || chunk->address + chunk->size > best->address + best->size))
			best = chunk;
	}
	return best;
}

static size_t read_snapshot(struct memory *memory, uint64_t address, void *bytes_out, size_t size)
{
	const struct snapshot *snapshot =
		CONTAINER_OF(memory, struct snapshot_memory, memory)->snapshot;
	const struct snapshot_chunk *chunk = snapshot_chunk_at(snapshot, address);

	if (!chunk)
		return 0;

	size_t skipped = address - chunk->address;

	size = MIN(size, chunk->size - skipped);
	memcpy(bytes_out, snapshot->bytes.bytes + chunk->offset + skipped, size);
	return size;
}

struct snapshot_memory snapshot_memory_of(const struct snapshot *snapshot)
{
	return (struct snapshot_memory){ .memory.read = read_snapshot, .snapshot = snapshot };
}
