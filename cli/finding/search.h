/* Finds the processes that have certain names, as they come. */
#pragma once

#include "base/buffer.h"
#include "cli/finding/census.h"
#include "cli/finding/names.h"

struct search {
	name_list wanted, found;
	pid_list own; /* sampler, and the sudo that runs it. */
	int64_t grace_ns, due_ns;
};

/* Each of `lists` is names with commas between. With `once` there will be no second look. */
void search_init(struct search *search, const char *const *lists, size_t count, bool once);
void search_deinit(struct search *search);

bool search_is_own(const struct search *search, pid_t pid);

/*
 * Appends the residents that match, each only once. A process can exec or change its
 * title at any time but mostly does so when young, so each is read less often as it ages.
 */
void search_run(struct search *search, const struct census *census, pid_list *matches);

/* Appends "no process is named ..." for a name, with the nearest names that there are. */
void search_describe_miss(const struct search *search, const struct census *census,
			  const char *name, struct buffer *out);
