/* The profiles that `convert`, `report` and `diff` read. */
#pragma once

#include "cli/options.h"
#include "profile/sink.h"

/*
 * Feeds one or more files ("-" is standard input) to the sink as one profile, from begin to end.
 * Every frame has a name, from --binary or the mapped files if need be; --value becomes the
 * footer's default type; and no column's values add up to more than MERGE_TOTAL_MAX. Warnings are
 * printed, unless --quiet, and are added to the footer's comments.
 */
bool inputs_read(const char *const *paths, size_t count, const struct options *options,
		 struct sink *sink, struct error *err);
