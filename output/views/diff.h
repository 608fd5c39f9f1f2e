/* How each function changed between two profiles: the figures, then two ways to print them. */
#pragma once

#include "output/views/comparison.h"
#include "output/views/function_table.h"

struct diff_row {
	const struct function_row *function;
	int64_t own[SIDES], total[SIDES]; /* BEFORE's are scaled. */
	int64_t rank[2];
};

/* It points into the comparison. */
struct diff {
	const struct comparison *comparison;
	enum function_order order;
	int64_t totals[SIDES];	   /* BEFORE's is scaled. */
	VEC(struct diff_row) rows; /* The largest change first; none without a value. */
	struct function_table tables[SIDES];
};

struct diff diff_compute(const struct comparison *comparison, enum function_order order);
void diff_deinit(struct diff *diff);

struct diff_layout {
	size_t rows, columns;
	bool colour;
};

/* Safe for a terminal. Rows that did not change are left out. */
void diff_add_text(struct buffer *out, const struct diff *diff, const struct diff_layout *layout);

void diff_add_json(struct buffer *out, const struct diff *diff, size_t rows);
