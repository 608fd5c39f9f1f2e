#include "base/hash.h"

#include <string.h>

uint64_t hash_bytes(const void *bytes, size_t size)
{
	const uint8_t *next = bytes;
	uint64_t hash = hash_u64(size + 1), word;

	for (; size >= sizeof(word); size -= sizeof(word), next += sizeof(word)) {
		memcpy(&word, next, sizeof(word));
		hash = (hash ^ word) * 0x9fb21c651e98df25;
		hash ^= hash >> 29;
	}
	word = 0;
	if (size)
		memcpy(&word, next, size);
	return hash_combine(hash, word);
}

uint64_t hash_text(const char *text)
{
	return hash_bytes(text, strlen(text));
}
