/* A stack with its values and labels. */
#pragma once

#include "profile/catalog.h"

enum {
	VALUES_MAX = 16
};

/* The columns of a recording. A profile read from a file keeps its own. */
enum recorded_value {
	VALUE_SAMPLES,
	VALUE_CPU,
	VALUE_WALL,
	RECORDED_VALUES,
};

#define LABEL_PID "pid"
#define LABEL_TID "tid"
#define LABEL_PROCESS_NAME "process_name"
#define LABEL_THREAD_NAME "thread_name"
#define LABEL_STATE "state"
#define LABEL_SYSCALL "syscall"
#define LABEL_TASK "task"

/* Its strings are valid UTF-8. */
struct label {
	const char *key;
	const char *text; /* NULL in a numeric label. */
	int64_t number;
	const char *unit; /* May be NULL. */
};

#define SAMPLE_NO_TIME (-1)

/* Everything that it points at is valid only during the call that hands it over. */
struct sample {
	const struct location *const *frames; /* The leaf first. */
	size_t depth;			      /* At least 1. */
	const int64_t *values;		      /* One for each of the profile's sample types. */
	const struct label *labels;
	size_t label_count;

	/*
	 * When the time that it stands for began, counted from the profile's start; or
	 * SAMPLE_NO_TIME. One thread's samples come in order and each lasts its wall time, which
	 * may be many ticks or none. Different threads' samples may come seconds out of order.
	 */
	int64_t time_ns;
};

/* NULL if there is no label with this key. */
const struct label *labels_find(const struct label *labels, size_t count, const char *key);
