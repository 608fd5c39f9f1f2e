/*
 * Whatever consumes a profile: a file's writer, a table, a filter before another sink. Recordings
 * and readers call begin once, then sample and flush in any order, then end once. A sink copies
 * what it keeps. After a failure only destroy is called.
 */
#pragma once

#include "base/error.h"
#include "profile/sample.h"

struct value_type {
	const char *name, *unit;
};

static inline bool value_types_equal(const struct value_type *a, const struct value_type *b)
{
	return strcmp(a->name, b->name) == 0 && strcmp(a->unit, b->unit) == 0;
}

struct profile_header {
	struct value_type types[VALUES_MAX];
	size_t type_count;
	struct value_type period_type; /* Empty strings if unknown. */
	int64_t period;
	int64_t start_unix_ns; /* 0 if unknown. */
	const char *title;     /* What was profiled, such as the command; may be empty. */
	const struct mapping *main_mapping; /* The executable's code; may be NULL. */
};

/* What is known only once the samples are in. Each one replaces the one before. */
struct profile_footer {
	int64_t duration_ns;	     /* 0 if unknown. */
	size_t default_type;	     /* The column that a one-value view shows. */
	bool default_was_chosen;     /* By the user, so that even a timeline of a file shows it. */
	const char *const *comments; /* Losses and notes; valid UTF-8. */
	size_t comment_count;
};

struct sink {
	bool (*begin)(struct sink *sink, const struct profile_header *header, struct error *err);
	bool (*sample)(struct sink *sink, const struct sample *sample, struct error *err);
	/* Makes what came so far survive a crash, where the format can. May be NULL. */
	bool (*flush)(struct sink *sink, const struct profile_footer *so_far, struct error *err);
	bool (*end)(struct sink *sink, const struct profile_footer *footer, struct error *err);
	void (*destroy)(struct sink *sink);
};

static inline void sink_destroy(struct sink *sink)
{
	if (sink)
		sink->destroy(sink);
}
