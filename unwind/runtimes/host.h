/* The runtimes of one process: attaches them when they appear, and calls their hooks. */
#pragma once

#include <pthread.h>

#include "unwind/runtimes/probes.h"
#include "unwind/runtimes/runtime.h"

enum {
	HOST_MAX_GUESTS = 4
};

/* What all processes share. */
struct host_commons {
	const struct unwind_options *options;
	struct notes *notes;
	pthread_mutex_t
		lock; /* For `probes`: a process is first loaded on the thread that adds it. */
	struct probes probes;
};

/* One runtime in one process. */
struct guest {
	struct runtime_walk walk; /* Its `runtime` is NULL while this place is free. */
	void *state;		  /* NULL until it is attached. */
	uint64_t tag;		  /* Marks its captures; never reused in this process. */
	uint64_t module_serial, address;
	int64_t retry_ns;
	bool is_refused;
};

struct host {
	struct host_commons *commons;
	struct runtime_process process;

	pthread_mutex_t lock; /* Held during a capture, and to change `state` or `image_key`. */
	uint64_t image_key;
	struct guest guests[HOST_MAX_GUESTS];
	size_t guest_count; /* No place beyond these has been used. */

	uint64_t last_tag;
	struct snapshot late; /* A snapshot with the captures that it lacked. */
};

void host_init(struct host *host, struct host_commons *commons);
void host_deinit(struct host *host);

/* The tracer's thread. See struct runtime. */
uint64_t host_bound_stack(struct host *host, const struct snapshot *snapshot);
void host_capture(struct host *host, struct snapshot *snapshot);

/* Attaches and detaches, given the newest layout. `is_urgent` retries whatever that costs. */
void host_update(struct host *host, struct layout *layout, bool is_urgent);

/* Updates, and returns the snapshot to walk: this one, or a fuller copy. */
const struct snapshot *host_prepare(struct host *host, struct layout *layout,
				    const struct snapshot *snapshot);

/* The parts of a walk, in this order. Each accepts a NULL host. */
void host_begin(struct host *host, const struct step_context *steps, struct raw_stack *stack,
		struct position *position);
enum step_result host_step(struct host *host, struct position *position);
bool host_resume(struct host *host, struct position *position);

/* After the last walk of a snapshot, while that is still valid. */
void host_weave(struct host *host, const struct raw_stack *stack);
void host_name_thread(struct host *host, struct raw_stack *stack);
