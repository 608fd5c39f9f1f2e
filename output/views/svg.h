/* A flame graph as a still picture: no script and no links, so that any ticket system shows it. */
#pragma once

#include "base/buffer.h"
#include "profile/tally.h"

/* Appends the picture of the profile's default column. */
void svg_add(struct buffer *out, const struct tally *tally);
