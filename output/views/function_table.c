#include "output/views/function_table.h"

#include "profile/amount.h"

enum {
	DIGESTS_MAX = 1 << 16, /* In rows_by_digest, a cache that is emptied when full. */
	ROW_OVERHEAD_BYTES = 160,
};

static size_t row_size_bytes(const struct function_table *table, const struct function_row *row)
{
	return sizeof(*row) + 2 * table->type_count * sizeof(int64_t) + strlen(row->name) +
	       strlen(row->file) + strlen(row->module) + ROW_OVERHEAD_BYTES;
}

static struct function_row *row_create(struct function_table *table, struct frame frame,
				       uint64_t key)
{
	const struct function *function = frame.line->function;
	struct function_row *row = xmalloc(sizeof(*row));
	int64_t *values = xcalloc(2 * table->type_count, sizeof(*values));

	*row = (struct function_row){
		.key = key,
		.name = xstrdup(function->name),
		.file = xstrdup(function->file),
		.module = frame_module(frame),
		.line = table->by_line ? frame.line->number : function->start_line,
		.kind = frame.location->kind,
		.own = values,
		.total = values + table->type_count,
	};
	vec_push(&table->rows, row);
	map_put_pointer(&table->rows_by_key, key, row);
	table->size_bytes += row_size_bytes(table, row);
	return row;
}

static void row_destroy(struct function_table *table, struct function_row *row)
{
	table->size_bytes -= row_size_bytes(table, row);
	map_remove(&table->rows_by_key, row->key);
	free(row->name);
	free(row->file);
	free(row->module);
	free(row->own);
	free(row);
}

static struct function_row *row_of(struct function_table *table, struct frame frame)
{
	uint64_t digest = frame_digest(frame, table->by_line);
	struct function_row *row = map_get_pointer(&table->rows_by_digest, digest);

	if (row)
		return row;

	uint64_t key = frame_key(frame, table->by_line);

	row = map_get_pointer(&table->rows_by_key, key) ?: row_create(table, frame, key);
	if (table->rows_by_digest.count == DIGESTS_MAX)
		map_clear(&table->rows_by_digest);
	map_put_pointer(&table->rows_by_digest, digest, row);
	return row;
}

static void count_frame(struct function_table *table, struct frame frame,
			const struct sample *sample, bool is_own)
{
	struct function_row *row = row_of(table, frame);

	if (is_own)
		amounts_add(row->own, sample->values, table->type_count);
	if (row->counted_in != table->sample_number)
		amounts_add(row->total, sample->values, table->type_count);
	row->counted_in = table->sample_number;
}

void function_table_add(struct function_table *table, const struct sample *sample)
{
	size_t seen = 0;

	table->sample_number++;
	amounts_add(table->totals, sample->values, table->type_count);
	frame_each(frame, sample)
		count_frame(table, frame, sample, !seen++);
}

static void count_root(struct function_table *table, const struct sample *sample, bool is_own)
{
	static const struct function root = { .name = FRAME_ROOT, .file = "" };
	static const struct location nowhere;
	static const struct line line = { .function = &root };

	count_frame(table, (struct frame){ &nowhere, &line }, sample, is_own);
}

void function_table_add_callers(struct function_table *table, const struct sample *sample,
				struct frame_test subject)
{
	bool found = false, below_is_subject = false;
	size_t seen = 0;

	table->sample_number++;
	frame_each(frame, sample) {
		if (below_is_subject)
			count_frame(table, frame, sample, seen == 1);
		below_is_subject = subject.accepts(frame, subject.context);
		found |= below_is_subject;
		seen++;
	}
	if (below_is_subject)
		count_root(table, sample, seen == 1);
	if (found)
		amounts_add(table->totals, sample->values, table->type_count);
}

static int compare_ranks(const void *left, const void *right)
{
	const struct function_row *a = *(struct function_row *const *)left;
	const struct function_row *b = *(struct function_row *const *)right;

	return COMPARE(b->rank[0], a->rank[0]) ?: COMPARE(b->rank[1], a->rank[1]) ?:
		strcmp(a->name, b->name) ?: strcmp(a->file, b->file) ?: COMPARE(a->line, b->line);
}

void function_table_sort(struct function_table *table, size_t type, enum function_order order)
{
	vec_each(row, &table->rows) {
		(*row)->rank[order != ORDER_BY_OWN] = llabs((*row)->own[type]);
		(*row)->rank[order == ORDER_BY_OWN] = llabs((*row)->total[type]);
	}
	vec_sort(&table->rows, compare_ranks);
}

const struct function_row *function_table_find(const struct function_table *table, uint64_t key)
{
	return map_get_pointer(&table->rows_by_key, key);
}

void function_table_filter(struct function_table *table,
			   bool (*is_wanted)(const struct function_row *row, const void *context),
			   const void *context)
{
	size_t kept = 0;

	vec_each(row, &table->rows) {
		if (is_wanted(*row, context))
			table->rows.items[kept++] = *row;
		else
			row_destroy(table, *row);
	}
	table->rows.count = kept;
	map_clear(&table->rows_by_digest);
}

void function_table_keep(struct function_table *table, size_t count)
{
	vec_each(row, &table->rows) {
		double weight = amounts_weight((*row)->total, table->totals, table->type_count);

		(*row)->rank[0] = (int64_t)(MIN(weight, 1) * 1e18);
		(*row)->rank[1] = (int64_t)(*row)->counted_in;
	}
	vec_sort(&table->rows, compare_ranks);
	while (table->rows.count > count)
		row_destroy(table, table->rows.items[--table->rows.count]);
	map_clear(&table->rows_by_digest);
}

void function_table_deinit(struct function_table *table)
{
	vec_each(row, &table->rows)
		row_destroy(table, *row);
	vec_deinit(&table->rows);
	map_deinit(&table->rows_by_key);
	map_deinit(&table->rows_by_digest);
	memset(table->totals, 0, sizeof(table->totals));
}
