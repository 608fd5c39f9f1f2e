/* Protobuf's varint, which cursor_uleb() reads. */
#pragma once

#include "base/buffer.h"

enum {
	VARINT_MAX_BYTES = 10
};

static inline void varint_add(struct buffer *out, uint64_t number)
{
	uint8_t *start = (uint8_t *)buffer_reserve(out, VARINT_MAX_BYTES), *next = start;

	for (; number >= 0x80; number >>= 7)
		*next++ = number | 0x80;
	*next++ = number;
	out->size += next - start;
}
