#include "base/text.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/clock.h"

enum {
	REPLACEMENT = 0xfffd
};

static bool is_character(uint32_t code)
{
	return code <= 0x10ffff && (code < 0xd800 || code > 0xdfff);
}

size_t utf8_decode(const char *text, size_t size, uint32_t *code_out)
{
	static const uint32_t least[] = { 0, 0, 0x80, 0x800, 0x10000 };
	uint8_t first = (uint8_t)text[0];
	size_t length = first >= 0xf0 ? 4 : first >= 0xe0 ? 3 : 2;
	uint32_t code = first & (0x7f >> length);

	*code_out = first < 0x80 ? first : REPLACEMENT;
	if (first < 0xc0 || first >= 0xf8 || length > size)
		return 1;
	for (size_t i = 1; i < length; i++) {
		if ((text[i] & 0xc0) != 0x80)
			return 1;
		code = code << 6 | (text[i] & 0x3f);
	}
	if (code < least[length] || !is_character(code))
		return 1;
	*code_out = code;
	return length;
}

void utf8_encode(struct buffer *out, uint32_t code)
{
	if (!is_character(code))
		code = REPLACEMENT;
	if (code < 0x80) {
		buffer_add_byte(out, code);
		return;
	}

	int more = code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;

	buffer_add_byte(out, (uint8_t)(0xff80 >> more | code >> 6 * more));
	while (more--)
		buffer_add_byte(out, 0x80 | (code >> 6 * more & 0x3f));
}

bool utf8_is_valid(const char *text, size_t size)
{
	for (size_t at = 0; at < size;) {
		uint32_t code = 0;
		size_t length = text[at] & 0x80 ? utf8_decode(text + at, size - at, &code) : 1;

		if (code == REPLACEMENT && length == 1)
			return false;
		at += length;
	}
	return true;
}

void text_add_repaired(struct buffer *out, const char *text, size_t size)
{
	for (size_t at = 0; at < size;) {
		uint32_t code;

		at += utf8_decode(text + at, size - at, &code);
		utf8_encode(out, code ? code : REPLACEMENT);
	}
}

static bool is_control(uint32_t code)
{
	return code < 0x20 || (code >= 0x7f && code < 0xa0);
}

/* Line and paragraph separators, and the marks that reorder the text around them. */
static bool disturbs_layout(uint32_t code)
{
	return (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
}

void text_add_printable(struct buffer *out, const char *text)
{
	for (size_t at = 0, size = strlen(text); at < size;) {
		uint32_t code;

		at += utf8_decode(text + at, size - at, &code);
		if (is_control(code))
			buffer_printf(out, "\\x%02x", code);
		else if (disturbs_layout(code))
			buffer_printf(out, "\\u%04x", code);
		else
			utf8_encode(out, code);
	}
}

void text_add_shell_word(struct buffer *out, const char *text)
{
	static const char harmless[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
				       "0123456789_-+./,:@%";
	AUTO(buffer_deinit) struct buffer word = { 0 };
	const char *quote = !*text || text[strspn(text, harmless)] ? "'" : "";

	buffer_add_text(&word, quote);
	for (; *text; text++)
		buffer_printf(&word, *text == '\'' ? "'\\%c'" : "%c", *text);
	buffer_add_text(&word, quote);
	text_add_printable(out, buffer_text(&word));
}

void text_add_json(struct buffer *out, const char *text)
{
	buffer_add_byte(out, '"');
	for (size_t at = 0, size = strlen(text); at < size;) {
		uint32_t code;

		at += utf8_decode(text + at, size - at, &code);
		if (code == '"' || code == '\\')
			buffer_printf(out, "\\%c", (char)code);
		else if (code == '<' || is_control(code) || disturbs_layout(code))
			buffer_printf(out, "\\u%04x", code);
		else
			utf8_encode(out, code);
	}
	buffer_add_byte(out, '"');
}

bool text_starts_with(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool text_matches_any(const char *text, const char *const *patterns)
{
	for (; patterns && *patterns; patterns++) {
		if (fnmatch(*patterns, text, 0) == 0)
			return true;
	}
	return false;
}

bool text_ends_with(const char *text, const char *suffix)
{
	size_t length = strlen(text), suffix_length = strlen(suffix);

	return length >= suffix_length && strcmp(text + length - suffix_length, suffix) == 0;
}

/* One decimal below 100, none from there on. */
static struct short_text quantity(double amount, const char *unit)
{
	struct short_text out;

	snprintf(out.text, sizeof(out.text), "%.*f %s", amount > -100 && amount < 100, amount,
		 unit);
	return out;
}

struct short_text text_duration(int64_t ns)
{
	double size = ns < 0 ? -(double)ns : (double)ns;
	int64_t minutes = ns / (60 * NS_PER_S);
	struct short_text out;

	if (size >= 3600e9)
		snprintf(out.text, sizeof(out.text), "%" PRId64 " h %02d min", minutes / 60,
			 abs((int)(minutes % 60)));
	else if (size >= 1e9 || !ns)
		out = quantity((double)ns / 1e9, "s");
	else if (size >= 1e6)
		out = quantity((double)ns / 1e6, "ms");
	else if (size >= 1e3)
		snprintf(out.text, sizeof(out.text), "%.0f us", (double)ns / 1e3);
	else
		snprintf(out.text, sizeof(out.text), "%" PRId64 " ns", ns);
	return out;
}

struct short_text text_size(uint64_t bytes)
{
	struct short_text out;

	if (bytes >= 1000000000)
		out = quantity((double)bytes / 1e9, "GB");
	else if (bytes >= 1000000)
		out = quantity((double)bytes / 1e6, "MB");
	else if (bytes >= 1000)
		out = quantity((double)bytes / 1e3, "kB");
	else
		snprintf(out.text, sizeof(out.text), "%" PRIu64 " B", bytes);
	return out;
}

struct short_text text_count(int64_t count)
{
	struct short_text out = { 0 };
	char digits[24], *next = out.text;
	int length = snprintf(digits, sizeof(digits), "%" PRId64, count);

	for (int i = 0; i < length; i++) {
		if (i > (count < 0) && (length - i) % 3 == 0)
			*next++ = ',';
		*next++ = digits[i];
	}
	return out;
}
