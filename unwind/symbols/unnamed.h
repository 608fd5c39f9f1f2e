/* Keeps count of the code that got no name, to tell the user what to do about it. */
#pragma once

#include "base/notes.h"
#include "base/vec.h"

struct unnamed_module {
	char *name;
	size_t addresses;
};

/* `{ 0 }` is an empty one. */
struct unnamed {
	VEC(struct unnamed_module) modules; /* Only the first few hundred. */
	bool generated_code;
};

/* Counts one address that has no symbol because its module is stripped. */
void unnamed_add(struct unnamed *unnamed, const char *path);

void unnamed_report(struct unnamed *unnamed, bool tried_debuginfod, struct notes *notes);
void unnamed_deinit(struct unnamed *unnamed);
