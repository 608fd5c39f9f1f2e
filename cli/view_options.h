/* The options of the commands that print tables. */
#pragma once

#include "output/views/comparison.h"
#include "output/views/report.h"

/* Zero stands for an option that was not given. */
struct view_options {
	bool lines, tree;
	const char *callers, *focus, *ignore;
	enum report_grouping grouping;
	enum function_order order;
	enum scaling scaling;
	size_t rows;
	double least_share;
};

/* As in option_values.h. */
bool store_rows(void *field, const char *value, struct error *err);	/* size_t; "all" is most */
bool store_percent(void *field, const char *value, struct error *err);	/* double, as a share */
bool store_grouping(void *field, const char *value, struct error *err); /* enum report_grouping */
bool store_order(void *field, const char *value, struct error *err);	/* enum function_order */
bool store_scaling(void *field, const char *value, struct error *err);	/* enum scaling */

/* Unless --rows says otherwise, a screenful for people and all for scripts. */
size_t rows_to_print(const struct view_options *view, bool is_json);

/* The terminal's width; SIZE_MAX if `fd` is none, so that no name is cut. */
size_t columns_to_print(int fd);
