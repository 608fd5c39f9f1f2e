/* What a recording says on standard error: a progress line while it runs, a summary at its end. */
#pragma once

#include "cli/recording/totals.h"
#include "cli/targets.h"
#include "profile/sink.h"

struct progress {
	int64_t elapsed_ns, duration_ns; /* The second is 0 if there is no limit. */
	int64_t samples;
	uint64_t size_bytes;
	const char *hint; /* How to stop, or what it is waiting for. */
};

/* Only for a terminal. */
void progress_show(const struct progress *progress);
void progress_erase(void);

/* `hotspots` is from hotspots_create(); `value` is as --value gave it, or NULL. */
void summary_show(const struct totals *totals, const struct sink *hotspots, const char *value);

/* Points to --children if the targets were idle, or far less busy than their descendants. */
void summary_suggest_children(const struct totals *totals, struct left_out left_out);

/* For a sink from output_open(). */
void summary_show_output(const char *path, const struct sink *output);
