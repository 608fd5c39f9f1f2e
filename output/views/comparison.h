/* Two profiles side by side: which columns they share, and how to make them comparable. */
#pragma once

#include "base/buffer.h"
#include "profile/tally.h"

enum side {
	BEFORE,
	AFTER,
	SIDES,
};

enum scaling {
	SCALING_AUTO, /* By duration if both profiles know theirs, else by total. */
	SCALING_DURATION,
	SCALING_TOTAL,
	SCALING_NONE,
};

const char *scaling_name(enum scaling scaling);

struct shared_column {
	size_t types[SIDES];
	double scale; /* What BEFORE's values are multiplied by. AFTER's stay. */
};

struct comparison {
	/* The caller sets these. */
	const struct tally *tallies[SIDES];
	const char *names[SIDES];
	enum scaling scaling;

	struct shared_column columns[VALUES_MAX];
	size_t column_count;
	size_t shown; /* The first that is a side's default, so CPU time if only one is idle. */
};

/* Sets the rest, and settles SCALING_AUTO. */
bool comparison_prepare(struct comparison *comparison, struct error *err);

/* Whether the side's default column is among the shared ones. */
bool comparison_has_default(const struct comparison *comparison, enum side side);

const struct value_type *comparison_type(const struct comparison *comparison, size_t column);

/* Appends a sentence on how a column was scaled. */
void comparison_add_scaling(struct buffer *out, const struct comparison *comparison, size_t column);
