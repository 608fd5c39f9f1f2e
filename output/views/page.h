/* The self-contained HTML page. Its sources are in page/, and mk/page.mk embeds them. */
#pragma once

#include "output/views/comparison.h"

void page_add(struct buffer *out, const struct tally *tally);

/* The red and blue page. */
void page_add_comparison(struct buffer *out, const struct comparison *comparison);
