#include "output/views/function_text.h"

#include <inttypes.h>

#include "base/file.h"
#include "output/views/wording.h"
#include "profile/amount.h"

enum {
	ALIGNED_NAME_WIDTH_MAX = 44, /* A longer name pushes its own place to the right. */
	NAME_WIDTH_MIN = 16,
};

size_t function_text_name_width(size_t so_far, const struct function_row *row)
{
	size_t width = wording_width(row->name);

	return width > ALIGNED_NAME_WIDTH_MAX ? so_far : MAX(so_far, width);
}

static void add_place(struct buffer *out, const struct function_row *row, bool by_line)
{
	if (*row->file && (by_line || row->kind == FRAME_LANGUAGE)) {
		text_add_printable(out, path_basename(row->file));
		if (by_line && row->line)
			buffer_printf(out, ":%" PRId64, row->line);
	} else if (!text_starts_with(row->name, row->module) || !strstr(row->name, "+0x")) {
		text_add_printable(out, row->module);
	}
}

void function_text_add_name(struct buffer *out, const struct function_row *row, bool by_line,
			    size_t name_width, size_t room)
{
	AUTO(buffer_deinit) struct buffer place = { 0 };

	add_place(&place, row, by_line);
	room = MAX(room, NAME_WIDTH_MIN);

	size_t needed = wording_width(buffer_text(&place)) + 2;
	size_t name_room = room > needed + NAME_WIDTH_MIN ? room - needed : room;
	/* In a table by line the place tells the rows apart, so the name gives way to it. */
	size_t used = wording_add_fitted(out, row->name, by_line ? name_room : room);

	if (place.size && used + needed <= room) {
		size_t padded = MAX(used, MIN(name_width, room - needed));

		buffer_printf(out, "%*s  %s", (int)(padded - used), "", buffer_text(&place));
	}
	buffer_add_byte(out, '\n');
}

static int amount_width(int so_far, int64_t amount, const char *unit)
{
	return MAX(so_far, (int)strlen(wording_amount(amount, unit).text));
}

static void add_amount(struct buffer *out, int64_t amount, int width,
		       const struct table_layout *layout)
{
	buffer_printf(out, "%7s  %*s ", wording_share(amount_share(amount, layout->whole)).text,
		      width, wording_amount(amount, layout->unit).text);
}

void function_text_add(struct buffer *out, const struct function_table *table, size_t count,
		       const struct table_layout *layout)
{
	struct function_row *const *rows = table->rows.items;
	size_t name_width = 0, type = layout->type;
	int width = (int)strlen("Total");

	for (size_t i = 0; i < count; i++) {
		name_width = function_text_name_width(name_width, rows[i]);
		width = amount_width(width, rows[i]->own[type], layout->unit);
		width = amount_width(width, rows[i]->total[type], layout->unit);
	}
	buffer_printf(out, "%7s  %*s %7s  %*s  %s\n", "Own%", width, "Own", "Total%", width,
		      "Total", layout->heading);
	for (size_t i = 0; i < count; i++) {
		size_t start = out->size;

		add_amount(out, rows[i]->own[type], width, layout);
		add_amount(out, rows[i]->total[type], width, layout);
		buffer_add_byte(out, ' ');
		function_text_add_name(out, rows[i], table->by_line, name_width,
				       layout->columns - MIN(layout->columns, out->size - start));
	}
}

void function_text_add_more(struct buffer *out, size_t count)
{
	buffer_printf(out, "  ... and %s more; --rows all lists them\n", text_count(count).text);
}
