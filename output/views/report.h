/* The figures of `sampler report`. Printing them is for report_text.c and report_json.c. */
#pragma once

#include "output/views/call_tree.h"
#include "output/views/origin.h"
#include "output/views/pattern.h"
#include "profile/tally.h"

enum report_grouping {
	GROUP_NONE,
	GROUP_BY_PROCESS,
	GROUP_BY_THREAD,
};

struct report_request {
	size_t type;
	bool by_line;
	enum report_grouping grouping;
	enum function_order order;
	size_t rows; /* Of each table, at most. */

	bool tree;
	double least_share; /* Of a node in the tree. */

	/* Each of these may be NULL. */
	struct pattern *focus, *ignore, *callers;
	const char *thread_glob;
};

struct report_group {
	struct origin origin; /* With the names last seen. */
	int64_t total;

	/* Sorted. For `callers`, only the functions it matches. */
	struct function_table functions;
	struct function_table callers;
	struct call_tree tree; /* Arranged. */
};

/* It points into the tally and the request. */
struct report {
	const struct tally *tally;
	const struct report_request *request;
	int64_t selected;		 /* The total of the samples that pass the filters. */
	VEC(struct report_group) groups; /* The largest first. None without a value. */
};

struct report report_compute(const struct tally *tally, const struct report_request *request);
void report_deinit(struct report *report);

/* Safe for a terminal, with lines of at most `columns` where names can be cut to that. */
void report_add_text(struct buffer *out, const struct report *report, size_t columns);

void report_add_json(struct buffer *out, const struct report *report);

/* Appends the JSON members that say which function a row is. */
void report_add_row_json(struct buffer *out, const struct function_row *row);
