/* Reads the goroutines that no thread is running, without stopping anything. */
#pragma once

#include "unwind/runtimes/go/sites.h"
#include "unwind/runtimes/go/threads.h"

struct go_parked {
	const struct go_layout *layout;
	const struct go_globals *globals;
	struct go_sites *sites;
	const struct arch *arch;
	struct memory *memory;
	char *reasons[UINT8_MAX + 1]; /* By number: those read so far. They are constants. */
};

void go_parked_deinit(struct go_parked *parked);

/* See find_tasks() and read_task() in struct runtime. */
struct task_census go_parked_count(const struct go_parked *parked);
enum task_result go_parked_read(struct go_parked *parked, size_t index, struct buffer *label_out,
				struct snapshot *snapshot_out);
