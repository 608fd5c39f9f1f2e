/*
 * Reads untrusted little-endian bytes. A read past the end gives 0 and sets `failed`, which stays
 * set, so a parser may check once after several reads.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct cursor {
	const uint8_t *next, *end;
	bool failed;
};

static inline struct cursor cursor_over(const void *bytes, size_t size)
{
	return (struct cursor){ .next = bytes,
				.end = size ? (const uint8_t *)bytes + size : bytes };
}

static inline size_t cursor_left(const struct cursor *cursor)
{
	return cursor->end - cursor->next;
}

/* Steps over `size` bytes and returns them, or NULL. */
static inline const uint8_t *cursor_take(struct cursor *cursor, uint64_t size)
{
	if (size > cursor_left(cursor)) {
		cursor->next = cursor->end;
		cursor->failed = true;
		return NULL;
	}
	if (!size)
		return cursor->next;
	cursor->next += size;
	return cursor->next - size;
}

/* An unsigned number of at most 8 bytes. */
static inline uint64_t cursor_uint(struct cursor *cursor, size_t size)
{
	const uint8_t *bytes = cursor_take(cursor, size);
	uint64_t value = 0;

	if (bytes)
		memcpy(&value, bytes, size);
	return value;
}

/* A signed number of 1 to 8 bytes. */
static inline int64_t cursor_int(struct cursor *cursor, size_t size)
{
	unsigned unused_bits = 64 - 8 * size;

	return (int64_t)(cursor_uint(cursor, size) << unused_bits) >> unused_bits;
}

/* LEB128 of at most 10 bytes. The unsigned kind is also protobuf's varint. */
uint64_t cursor_uleb(struct cursor *cursor);
int64_t cursor_sleb(struct cursor *cursor);

/* A string that ends in a NUL; "" on failure. */
const char *cursor_text(struct cursor *cursor);
