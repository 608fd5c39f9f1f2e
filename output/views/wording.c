#include "output/views/wording.h"

#include <math.h>
#include <stdio.h>

#include "output/units.h"

bool wording_has_unit(const char *unit)
{
	return unit_ns(unit) || strcmp(unit, "bytes") == 0;
}

struct short_text wording_amount(int64_t amount, const char *unit)
{
	int64_t ns;

	if (unit_ns(unit) && !amount)
		return (struct short_text){ "0 s" };
	if (unit_ns(unit) && !__builtin_mul_overflow(amount, unit_ns(unit), &ns))
		return text_duration(ns);
	if (strcmp(unit, "bytes") != 0)
		return text_count(amount);
	if (amount >= 0)
		return text_size(amount);

	struct short_text negative;

	snprintf(negative.text, sizeof(negative.text), "-%.30s", text_size(-(uint64_t)amount).text);
	return negative;
}

struct short_text wording_share(double share)
{
	struct short_text out = { "<0.1%" };

	if (share == 0 || fabs(share) >= 0.0005)
		snprintf(out.text, sizeof(out.text), "%.1f%%", share == 0 ? 0 : 100 * share);
	return out;
}

const char *wording_type(const struct value_type *type)
{
	if (strcmp(type->name, "cpu") == 0)
		return "CPU time";
	return strcmp(type->name, "wall") == 0 ? "wall time" : type->name;
}

/* wcwidth() would depend on the locale. These are the large blocks of wide characters. */
static size_t cells_of(uint32_t code)
{
	static const uint32_t wide[][2] = {
		{ 0x1100, 0x115f }, { 0x2e80, 0xa4cf }, { 0xac00, 0xd7a3 },
		{ 0xf900, 0xfaff }, { 0xff00, 0xff60 }, { 0x1f300, 0x3fffd },
	};

	for (size_t i = 0; i < ARRAY_SIZE(wide) && code >= wide[i][0]; i++) {
		if (code <= wide[i][1])
			return 2;
	}
	return 1;
}

/* The bytes of the longest start of `text` that fits. */
static size_t fitting_size(const char *text, size_t width, size_t *width_out)
{
	size_t at = 0, size = strlen(text);

	for (*width_out = 0; at < size;) {
		uint32_t code;
		size_t length = utf8_decode(text + at, size - at, &code);

		if (*width_out + cells_of(code) > width)
			break;
		*width_out += cells_of(code);
		at += length;
	}
	return at;
}

size_t wording_width(const char *text)
{
	size_t width;

	fitting_size(text, SIZE_MAX, &width);
	return width;
}

size_t wording_add_fitted(struct buffer *out, const char *text, size_t width)
{
	size_t start = out->size, used;

	text_add_printable(out, text);

	const char *added = buffer_text(out) + start;

	if (!added[fitting_size(added, width, &used)])
		return used;

	size_t dots = MIN(width, 3);

	out->size = start + fitting_size(added, width - dots, &used);
	buffer_add(out, "...", dots);
	return used + dots;
}
