#include "output/upload/protocol.h"

#include <ctype.h>

enum {
	LONGEST_NAME = 128
};

void protocol_add_plain(struct buffer *out, const char *text, const char *reserved)
{
	for (; *text; text++)
		buffer_add_byte(out, (uint8_t)*text < ' ' || strchr(reserved, *text) ? '_' : *text);
}

void protocol_add_name(struct buffer *out, const char *text)
{
	for (size_t i = 0; text[i] && i < LONGEST_NAME; i++) {
		bool is_safe = (isascii(text[i]) && isalnum(text[i])) || strchr("-.", text[i]);

		buffer_add_byte(out, is_safe ? text[i] : '_');
	}
}
