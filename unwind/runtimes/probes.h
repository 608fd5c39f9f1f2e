/* Which files hold which runtimes. One thread at a time. `{ 0 }` knows none. */
#pragma once

#include "base/map.h"
#include "unwind/layout.h"

struct probes {
	struct map answers; /* By module and row of the table. It is emptied when full. */
};

/* The first region whose module holds the runtime in this row of the table, or NULL. */
const struct region *probes_find(struct probes *probes, const struct layout *layout, size_t row);

void probes_deinit(struct probes *probes);
