#include "base/buffer.h"

#include <stdio.h>
#include <string.h>

char *buffer_reserve(struct buffer *buffer, size_t size)
{
	if (!buffer->bytes || buffer->capacity - buffer->size <= size) {
		buffer->capacity = MAX(buffer->size + size + 1, MAX(2 * buffer->capacity, 64));
		buffer->bytes = xreallocarray(buffer->bytes, buffer->capacity, 1);
	}
	return buffer->bytes + buffer->size;
}

void buffer_add(struct buffer *buffer, const void *bytes, size_t size)
{
	if (size)
		memcpy(buffer_reserve(buffer, size), bytes, size);
	buffer->size += size;
}

void buffer_add_byte(struct buffer *buffer, uint8_t byte)
{
	*buffer_reserve(buffer, 1) = (char)byte;
	buffer->size++;
}

void buffer_add_text(struct buffer *buffer, const char *text)
{
	buffer_add(buffer, text, strlen(text));
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
	for (size_t room = 128;;) {
		va_list args;

		va_start(args, format);
		int length = vsnprintf(buffer_reserve(buffer, room), room + 1, format, args);
		va_end(args);
		if (length < 0)
			return;
		if ((size_t)length <= room) {
			buffer->size += length;
			return;
		}
		room = length;
	}
}

char *buffer_text(struct buffer *buffer)
{
	*buffer_reserve(buffer, 0) = '\0';
	return buffer->bytes;
}

char *buffer_take(struct buffer *buffer)
{
	char *text = buffer_text(buffer);

	*buffer = (struct buffer){ 0 };
	return text;
}

void buffer_deinit(struct buffer *buffer)
{
	free(buffer->bytes);
	*buffer = (struct buffer){ 0 };
}
