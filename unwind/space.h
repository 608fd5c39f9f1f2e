/* What unwind/unwinder.h keeps opaque, for the files of unwind/ alone. */
#pragma once

#include "unwind/capture.h"
#include "unwind/runtimes/host.h"
#include "unwind/unwinder.h"
#include "unwind/walk.h"

enum {
	SPACE_LAYOUTS = 4
};

struct unwinder {
	struct notes *notes;
	struct pool *pool;
	struct walker walker;
	struct unwind_options options;
	struct host_commons commons;
};

/* After the maps were read in vain, the same reason does not count for a while. */
struct rest {
	int64_t length_ns, until_ns;
};

struct space {
	struct unwinder *unwinder;
	pid_t pid;
	struct capture_plan plan;
	struct host host;

	/* The rest is the walker's. */
	struct layout *layouts[SPACE_LAYOUTS]; /* The newest first; older ones serve late walks. */
	int64_t loaded_ns;		       /* When the maps were last read. */
	int64_t load_cost_ns;		       /* The CPU time that that took. */
	struct rest stray_pc, stray_caller, doubt;
	int64_t unloaded_ns; /* When a library was last found gone. */
};

/* Reads the maps now. Returns true if the code has changed, which makes a new layouts[0]. */
bool space_reload(struct space *space, pid_t tid);

/* Makes a layout from the maps that came with a snapshot, if any did. The space keeps it. */
struct layout *space_load_late(struct space *space, const struct snapshot *snapshot);

/* Has the next captures copy the fingerprint of a verifiable region. */
void space_witness(struct space *space, const struct region *region);
