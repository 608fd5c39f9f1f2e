/* Own and total value by function, or by line. Recursion counts once. It prints nothing. */
#pragma once

#include "output/views/frame.h"

struct function_row {
	uint64_t key;		    /* From frame_key(). */
	char *name, *file, *module; /* Of the first frame seen; the last two may be empty. */
	int64_t line;		    /* In a table by line, that line; else the function's first. */
	enum frame_kind kind;
	int64_t *own, *total; /* One for each column. */

	int64_t rank[2];     /* What it was last sorted by. */
	uint64_t counted_in; /* The number of the last sample that is in `total`. */
};

/* `{ .type_count = N }` is an empty table. It copies what it keeps. */
struct function_table {
	size_t type_count;
	bool by_line;

	VEC(struct function_row *) rows;
	int64_t totals[VALUES_MAX]; /* Of the samples that it counted. */
	size_t size_bytes;	    /* Roughly. */

	uint64_t sample_number;
	struct map rows_by_key, rows_by_digest;
};

void function_table_add(struct function_table *table, const struct sample *sample);

/* Chooses frames: by a name's pattern, by a row's key. */
struct frame_test {
	bool (*accepts)(struct frame frame, void *context);
	void *context;
};

/*
 * Makes `table` one of the direct callers of the frames that `subject` accepts. A row's total is
 * what the subject used when called from there, and its own is the part of that in the subject's
 * own code. `totals` is the subject's total. A subject with no caller is called by FRAME_ROOT.
 */
void function_table_add_callers(struct function_table *table, const struct sample *sample,
				struct frame_test subject);

#define FRAME_ROOT "[root]"

enum function_order {
	ORDER_BY_OWN,
	ORDER_BY_TOTAL,
};

/* The largest first, whatever the sign. Ties go by the other value, then by name. */
void function_table_sort(struct function_table *table, size_t type, enum function_order order);

/* NULL if there is no such row. */
const struct function_row *function_table_find(const struct function_table *table, uint64_t key);

/* Forgets the rows that `is_wanted` refuses. `totals` stays. */
void function_table_filter(struct function_table *table,
			   bool (*is_wanted)(const struct function_row *row, const void *context),
			   const void *context);

/* Forgets all but the `count` rows that matter most in any column. `totals` stays. */
void function_table_keep(struct function_table *table, size_t count);

/* Leaves the table empty and usable, with its settings. */
void function_table_deinit(struct function_table *table);
