/* Memory for many small objects that are freed together. `{ 0 }` is an empty arena. */
#pragma once

#include <stddef.h>

struct arena {
	struct arena_block *newest;
	size_t size_bytes; /* Taken from malloc. */
};

/* Zeroed, aligned to 8 bytes, and valid until arena_deinit(). */
void *arena_alloc(struct arena *arena, size_t size);

/* A copy with a NUL after it. */
void *arena_copy(struct arena *arena, const void *bytes, size_t size);

/* Leaves the arena empty and usable. */
void arena_deinit(struct arena *arena);
