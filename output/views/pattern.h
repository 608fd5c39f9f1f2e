/* A regular expression (POSIX extended) that chooses frames by their function's name. */
#pragma once

#include "base/error.h"
#include "output/views/function_table.h"

struct pattern *pattern_create(const char *expression, struct error *err);
void pattern_destroy(struct pattern *pattern);

/* NULL for NULL. */
const char *pattern_expression(const struct pattern *pattern);

/* Whether it matches any part of the name. */
bool pattern_matches(const struct pattern *pattern, const char *name);

/* These two remember the answer for each function, for the pattern's life. */
struct frame_test pattern_as_test(struct pattern *pattern);
bool pattern_is_in_stack(struct pattern *pattern, const struct sample *sample);
