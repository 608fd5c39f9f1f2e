#include "base/intern.h"

uint32_t intern_add(struct intern *intern, const void *bytes, size_t size)
{
	uint64_t key = hash_bytes(bytes, size), found;

	/* Strings with equal hashes take consecutive keys. */
	for (; (found = map_get(&intern->numbers, key)); key++) {
		const struct interned *entry = &intern->entries.items[found - 1];

		if (entry->size == size && (!size || memcmp(entry->bytes, bytes, size) == 0))
			return found - 1;
	}
	vec_push(&intern->entries, { arena_copy(&intern->arena, bytes, size), size });
	map_put(&intern->numbers, key, intern->entries.count);
	return intern->entries.count - 1;
}

const char *intern_text(struct intern *intern, const char *text)
{
	uint32_t number = intern_add(intern, text, strlen(text));

	return intern->entries.items[number].bytes;
}

size_t intern_size_bytes(const struct intern *intern)
{
	return intern->arena.size_bytes + intern->entries.capacity * sizeof(struct interned) +
	       intern->numbers.capacity * sizeof(struct map_slot);
}

void intern_deinit(struct intern *intern)
{
	vec_deinit(&intern->entries);
	map_deinit(&intern->numbers);
	arena_deinit(&intern->arena);
}
