#include "output/views/diff.h"

#include <math.h>

#include "profile/amount.h"

static struct function_table table_of(const struct tally *tally)
{
	AUTO(tally_cursor_deinit) struct tally_cursor cursor = { 0 };
	struct function_table table = { .type_count = tally->header.type_count };
	struct sample sample;

	while (tally_next(tally, &cursor, &sample))
		function_table_add(&table, &sample);
	return table;
}

/* Picks the compared column out of one side's values. */
static int64_t compared(const struct diff *diff, enum side side, const int64_t *values)
{
	const struct shared_column *column = &diff->comparison->columns[diff->comparison->shown];
	int64_t value = values[column->types[side]];

	if (side == AFTER || column->scale == 1)
		return value;

	double scaled = (double)value * column->scale;

	if (fabs(scaled) >= 0x1p63)
		return scaled > 0 ? INT64_MAX : -INT64_MAX;
	return llround(scaled);
}

static int64_t change_size(const int64_t values[SIDES])
{
	return llabs(amount_sum(values[AFTER], -values[BEFORE]));
}

static void add_row(struct diff *diff, const struct function_row *function)
{
	struct diff_row row = { .function = function };

	for (enum side side = BEFORE; side < SIDES; side++) {
		const struct function_row *found =
			function_table_find(&diff->tables[side], function->key);

		row.own[side] = found ? compared(diff, side, found->own) : 0;
		row.total[side] = found ? compared(diff, side, found->total) : 0;
	}
	row.rank[diff->order != ORDER_BY_OWN] = change_size(row.own);
	row.rank[diff->order == ORDER_BY_OWN] = change_size(row.total);
	if (row.total[BEFORE] || row.total[AFTER] || row.own[BEFORE] || row.own[AFTER])
		vec_push(&diff->rows, row);
}

static int compare_rows(const void *left, const void *right)
{
	const struct diff_row *a = left, *b = right;

	return COMPARE(b->rank[0], a->rank[0]) ?: COMPARE(b->rank[1], a->rank[1]) ?:
		strcmp(a->function->name, b->function->name) ?:
		strcmp(a->function->file, b->function->file);
}

struct diff diff_compute(const struct comparison *comparison, enum function_order order)
{
	struct diff diff = { .comparison = comparison, .order = order };

	for (enum side side = BEFORE; side < SIDES; side++) {
		diff.tables[side] = table_of(comparison->tallies[side]);
		diff.totals[side] = compared(&diff, side, diff.tables[side].totals);
	}
	vec_each(row, &diff.tables[AFTER].rows)
		add_row(&diff, *row);
	vec_each(row, &diff.tables[BEFORE].rows) {
		if (!function_table_find(&diff.tables[AFTER], (*row)->key))
			add_row(&diff, *row);
	}
	vec_sort(&diff.rows, compare_rows);
	return diff;
}

void diff_deinit(struct diff *diff)
{
	vec_deinit(&diff->rows);
	for (enum side side = BEFORE; side < SIDES; side++)
		function_table_deinit(&diff->tables[side]);
}
