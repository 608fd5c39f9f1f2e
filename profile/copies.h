/* Copies of a header and a footer, for a sink that needs them after the call. `{ 0 }` is empty. */
#pragma once

#include "profile/sink.h"

struct header_copy {
	struct profile_header header; /* None of its strings is NULL, and all are valid UTF-8. */
	struct catalog catalog;
};

void header_copy_set(struct header_copy *copy, const struct profile_header *header);
void header_copy_deinit(struct header_copy *copy);

struct footer_copy {
	struct profile_footer footer;
	struct arena arena;
};

void footer_copy_set(struct footer_copy *copy, const struct profile_footer *footer);
void footer_copy_deinit(struct footer_copy *copy);
