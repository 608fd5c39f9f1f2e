/* Values and names as text for people. */
#pragma once

#include "base/text.h"
#include "profile/sink.h"

/* "2.5 s", "1.4 MB" or "12,345", as the unit suggests. */
struct short_text wording_amount(int64_t amount, const char *unit);

/* Whether wording_amount() writes the unit. */
bool wording_has_unit(const char *unit);

/* "12.3%"; "<0.1%" for a share that is not 0 but would read so. */
struct short_text wording_share(double share);

/* "CPU time", "wall time", or another producer's name for its column. */
const char *wording_type(const struct value_type *type);

/* The terminal cells that printable text takes. */
size_t wording_width(const char *text);

/* Appends untrusted text, made printable, in at most `width` cells, and returns how many. */
size_t wording_add_fitted(struct buffer *out, const char *text, size_t width);
