/*
 * A sink that takes several profiles in turn, each from begin to end, and passes them on as one.
 * The first gives the header; in time, each follows the one before.
 */
#pragma once

#include "profile/sink.h"

/* No column's values, without their signs, add up to more, so no sum downstream overflows. */
#define MERGE_TOTAL_MAX (INT64_MAX / 2)

/* `value_name`, unless it is NULL, names the sample type to show. It does not own `next`. */
struct sink *merge_create(struct sink *next, const char *value_name);

/* Says what errors call the next profile. The name must outlive the sink. */
void merge_set_name(struct sink *merge, const char *name);

void merge_add_comment(struct sink *merge, const char *comment);

/* Ends the next sink, after at least one profile. */
bool merge_finish(struct sink *merge, struct error *err);
