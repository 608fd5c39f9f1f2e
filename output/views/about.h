/* What every view says of a profile as a whole. */
#pragma once

#include "base/buffer.h"
#include "profile/tally.h"

/* Appends "2.5 s of CPU time" or "300 samples", printable. */
void about_add_amount(struct buffer *out, int64_t amount, const struct value_type *type);

/* Appends "2.5 s of CPU time in 30.0 s, from 2025-01-31 12:00:00 UTC", printable. */
void about_add_extent(struct buffer *out, const struct tally *tally, size_t type);

/* Appends a printable line "PREFIXcomment" for each comment. */
void about_add_comments(struct buffer *out, const struct tally *tally, const char *prefix);

/* Appends "No data collected: " and why the column has none, printable. */
void about_add_no_data(struct buffer *out, const struct tally *tally, size_t type);

/* Appends the JSON members "title", "start_unix_ns", "duration_ns" and "comments". */
void about_add_json(struct buffer *out, const struct tally *tally);

/* Appends the JSON members "name" and "unit". */
void about_add_type_json(struct buffer *out, const struct value_type *type);

/* Appends `"key":"text"`. */
void json_add_member(struct buffer *out, const char *key, const char *text);

/* The same after a comma. */
void json_add_next_member(struct buffer *out, const char *key, const char *text);
