/* Which runtime a process has, and what else it is called. It stops nothing. */
#pragma once

#include <sys/types.h>

#include "base/vec.h"

/* `{ 0 }` is an empty one. Its texts are untrusted. */
struct survey {
	const char *runtime; /* Such as "python"; NULL for a native program. */
	char version[32];    /* Empty if unknown. */
	VEC(char *) names;   /* Such as a main class; the best first. */
};

/* It keeps what it learns of each file, so use one for many processes. One thread at a time. */
struct surveyor *surveyor_create(void);
void surveyor_destroy(struct surveyor *surveyor);

/* False if the process's memory may not be read, or it is gone. `survey_out` is empty. */
bool survey_process(struct surveyor *surveyor, pid_t pid, struct survey *survey_out);

void survey_deinit(struct survey *survey);
