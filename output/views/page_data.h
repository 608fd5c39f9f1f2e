/* The JSON inside the page. page/profile.js describes and reads it. */
#pragma once

#include "output/views/comparison.h"

/* For a single profile, the tally BEFORE is NULL. */
void page_data_add(struct buffer *out, const struct comparison *comparison);
