/*
 * A speedscope file as it is parsed. The frames, the weights and the unit may each come after the
 * stacks that need them, so every profile's arrays wait in a spool until the end.
 */
#pragma once

#include "output/readers/json_profile.h"
#include "output/spool.h"

enum lane {
	LANE_STACKS,  /* Each a depth and that many frames, the root first; all uint32_t. */
	LANE_WEIGHTS, /* Doubles. */
	LANE_EVENTS,
	LANES,
};

enum {
	LABELS_MAX = 8
};

struct event {
	double at;
	uint32_t frame;
	uint32_t type; /* 'O' or 'C'. */
};

struct thread {
	const char *name, *unit;
	double start;
	uint64_t stack_count, weight_count;
	bool has_labels;
	struct label labels[LABELS_MAX];
	size_t label_count;
	size_t column;
	int64_t scale; /* From the file's unit to the column's. */
};

struct speedscope_file {
	struct json_format format; /* The reader sets its emit and destroy. */
	struct reading *reading;
	const char *title;
	frame_list frames;
	VEC(struct thread) threads;
	struct spool spool;

	/* The object or array that is being parsed. */
	struct function function;
	const char *mapping_path;
	VEC(uint32_t) stack;
	struct event event;
};

void speedscope_file_init(struct speedscope_file *file, struct reading *reading);
void speedscope_file_deinit(struct speedscope_file *file);

static inline size_t lane_of(const struct speedscope_file *file, const struct thread *thread,
			     enum lane lane)
{
	return (thread - file->threads.items) * LANES + lane;
}
