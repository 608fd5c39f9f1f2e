/* Growable bytes or text. `{ 0 }` is an empty buffer. */
#pragma once

#include "base/alloc.h"

struct buffer {
	char *bytes;
	size_t size, capacity;
};

/* Room for `size` more bytes and a NUL. The caller adds what it writes there to buffer->size. */
NEVER_NULL char *buffer_reserve(struct buffer *buffer, size_t size);

void buffer_add(struct buffer *buffer, const void *bytes, size_t size);
void buffer_add_byte(struct buffer *buffer, uint8_t byte);
void buffer_add_text(struct buffer *buffer, const char *text);
void buffer_printf(struct buffer *buffer, const char *format, ...) PRINTF_LIKE(2, 3);

/* The contents as a C string, valid until the buffer changes. */
char *buffer_text(struct buffer *buffer);

/* The contents as a C string that the caller frees. Leaves the buffer empty. */
char *buffer_take(struct buffer *buffer);

void buffer_deinit(struct buffer *buffer);
