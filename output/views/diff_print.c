/* A diff for people and for scripts. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "output/views/about.h"
#include "output/views/diff.h"
#include "output/views/function_text.h"
#include "output/views/report.h"
#include "output/views/wording.h"
#include "profile/amount.h"

#define COLOUR_GREW "\033[31m"
#define COLOUR_SHRANK "\033[34m"
#define COLOUR_END "\033[m"

enum {
	CHANGE_WIDTH = 8,
	AMOUNT_WIDTH = 9,
	NUMBERS_WIDTH = 2 * (CHANGE_WIDTH + 2 * (1 + AMOUNT_WIDTH) + 2),
};

static const struct value_type *type_of(const struct diff *diff)
{
	return comparison_type(diff->comparison, diff->comparison->shown);
}

/* As a share of the whole before, so that the changes of own values add up to that of the whole. */
static struct short_text change_text(const struct diff *diff, const int64_t values[SIDES])
{
	double share = amount_share(amount_sum(values[AFTER], -values[BEFORE]),
				    llabs(diff->totals[BEFORE] ?: diff->totals[AFTER]));
	struct short_text out = { "=" };

	if (share != 0)
		snprintf(out.text, sizeof(out.text), "%+.1f%%", 100 * share);
	return out;
}

static void add_change(struct buffer *out, const struct diff *diff, const int64_t values[SIDES],
		       bool colour)
{
	const char *unit = type_of(diff)->unit;

	colour &= values[AFTER] != values[BEFORE];
	if (colour)
		buffer_add_text(out, values[AFTER] > values[BEFORE] ? COLOUR_GREW : COLOUR_SHRANK);
	buffer_printf(out, "%*s%s %*s %*s  ", CHANGE_WIDTH, change_text(diff, values).text,
		      colour ? COLOUR_END : "", AMOUNT_WIDTH,
		      wording_amount(values[BEFORE], unit).text, AMOUNT_WIDTH,
		      wording_amount(values[AFTER], unit).text);
}

static void add_heading(struct buffer *out, const struct diff *diff)
{
	const struct comparison *comparison = diff->comparison;

	for (enum side side = BEFORE; side < SIDES; side++) {
		buffer_add_text(out, side == BEFORE ? "Before: " : "After:  ");
		text_add_printable(out, comparison->names[side]);
		buffer_add_text(out, ", ");
		about_add_extent(out, comparison->tallies[side],
				 comparison->columns[comparison->shown].types[side]);
		buffer_add_byte(out, '\n');
		about_add_comments(out, comparison->tallies[side], "        Note: ");
	}
	comparison_add_scaling(out, comparison, comparison->shown);
	buffer_add_byte(out, '\n');
}

static void add_rows(struct buffer *out, const struct diff *diff, size_t count,
		     const struct diff_layout *layout)
{
	size_t name_width = 0, room = layout->columns - MIN(layout->columns, NUMBERS_WIDTH);

	for (size_t i = 0; i < 2; i++)
		buffer_printf(out, "%*s %*s %*s  ", CHANGE_WIDTH, i ? "Total" : "Own", AMOUNT_WIDTH,
			      "before", AMOUNT_WIDTH, "after");
	buffer_add_text(out, "Function\n");
	for (size_t i = 0; i < count; i++)
		name_width = function_text_name_width(name_width, diff->rows.items[i].function);
	for (const struct diff_row *row = diff->rows.items; row < diff->rows.items + count; row++) {
		add_change(out, diff, row->own, layout->colour);
		add_change(out, diff, row->total, layout->colour);
		function_text_add_name(out, row->function, false, name_width, room);
	}
}

void diff_add_text(struct buffer *out, const struct diff *diff, const struct diff_layout *layout)
{
	size_t changed = 0;

	vec_each(row, &diff->rows)
		changed += row->rank[0] || row->rank[1];
	add_heading(out, diff);
	if (!diff->rows.count) {
		buffer_add_text(out, "\nNo data collected: neither profile has any ");
		text_add_printable(out, wording_type(type_of(diff)));
		buffer_add_text(out, ". Choose another column with --value.\n");
		return;
	}
	if (!changed) {
		buffer_add_text(out, "\nNo function changed.\n");
		return;
	}
	buffer_printf(out, "In all: %s -> %s (%s). Changes below are shares of the whole.\n\n",
		      wording_amount(diff->totals[BEFORE], type_of(diff)->unit).text,
		      wording_amount(diff->totals[AFTER], type_of(diff)->unit).text,
		      change_text(diff, diff->totals).text);
	add_rows(out, diff, MIN(changed, layout->rows), layout);
	if (changed > layout->rows)
		function_text_add_more(out, changed - layout->rows);
}

static void add_pair_json(struct buffer *out, const char *key, const int64_t values[SIDES])
{
	buffer_printf(out, ",\"%s\":{\"before\":%" PRId64 ",\"after\":%" PRId64 "}", key,
		      values[BEFORE], values[AFTER]);
}

void diff_add_json(struct buffer *out, const struct diff *diff, size_t rows)
{
	const struct comparison *comparison = diff->comparison;
	const struct shared_column *column = &comparison->columns[comparison->shown];

	buffer_add_byte(out, '{');
	for (enum side side = BEFORE; side < SIDES; side++) {
		buffer_add_text(out, side == BEFORE ? "\"before\":{" : "\"after\":{");
		json_add_member(out, "path", comparison->names[side]);
		buffer_add_byte(out, ',');
		about_add_json(out, comparison->tallies[side]);
		buffer_printf(out, ",\"total\":%" PRId64 "},\n",
			      comparison->tallies[side]->totals[column->types[side]]);
	}
	buffer_add_text(out, "\"value\":{");
	about_add_type_json(out, type_of(diff));
	buffer_printf(out, "},\"scaled_by\":\"%s\",\"scale\":%.17g",
		      scaling_name(comparison->scaling), column->scale);
	add_pair_json(out, "total", diff->totals);
	buffer_add_text(out, ",\"functions\":[");
	for (size_t i = 0; i < MIN(diff->rows.count, rows); i++) {
		buffer_add_text(out, i ? ",\n{" : "\n{");
		report_add_row_json(out, diff->rows.items[i].function);
		add_pair_json(out, "own", diff->rows.items[i].own);
		add_pair_json(out, "total", diff->rows.items[i].total);
		buffer_add_byte(out, '}');
	}
	buffer_add_text(out, "]}\n");
}
