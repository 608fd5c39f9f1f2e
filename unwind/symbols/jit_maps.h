/*
 * Follows each process's /tmp/perf-PID.map as it grows, keyed on the image's serial. A map holds
 * one descriptor, and goes after a minute without use or when there are too many.
 */
#pragma once

#include "base/notes.h"
#include "unwind/layout.h"
#include "unwind/symbols/perf_map.h"

/* Zero it, and set `notes`. */
struct jit_maps {
	struct notes *notes;
	VEC(struct jit_map *) maps;
	uint64_t last_version;
};

struct jit_names {
	const struct perf_map *map; /* Empty if the process has none. */
	uint64_t version;	    /* Another whenever the names may differ. */
};

/* Reads what is new in the process's map. The result is valid until the next call. */
struct jit_names jit_maps_refresh(struct jit_maps *maps, const struct layout *layout);

void jit_maps_drop_idle(struct jit_maps *maps, int64_t now_ns);
void jit_maps_deinit(struct jit_maps *maps);
