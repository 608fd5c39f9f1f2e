#include "base/arena.h"

#include <string.h>

#include "base/alloc.h"

enum {
	FIRST_BLOCK_BYTES = 1024,
	LARGEST_BLOCK_BYTES = 256 * 1024,
};

struct arena_block {
	struct arena_block *older;
	size_t used, size;
	char bytes[];
};

void *arena_alloc(struct arena *arena, size_t size)
{
	struct arena_block *block = arena->newest;

	size = (size + 7) & ~(size_t)7;
	if (!block || block->size - block->used < size) {
		size_t usual = MIN(MAX(arena->size_bytes, FIRST_BLOCK_BYTES), LARGEST_BLOCK_BYTES);
		size_t block_size = MAX(size, usual);

		block = xcalloc(1, sizeof(*block) + block_size);
		block->older = arena->newest;
		block->size = block_size;
		arena->newest = block;
		arena->size_bytes += block_size;
	}
	block->used += size;
	return block->bytes + block->used - size;
}

void *arena_copy(struct arena *arena, const void *bytes, size_t size)
{
	void *copy = arena_alloc(arena, size + 1);

	return size ? memcpy(copy, bytes, size) : copy;
}

void arena_deinit(struct arena *arena)
{
	while (arena->newest) {
		struct arena_block *block = arena->newest;

		arena->newest = block->older;
		free(block);
	}
	arena->size_bytes = 0;
}
