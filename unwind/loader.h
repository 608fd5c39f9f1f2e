/* Reads a running process's mappings, and finds the file behind each. */
#pragma once

#include "base/notes.h"
#include "unwind/layout.h"
#include "unwind/stack_bounds.h"

struct load_request {
	struct pool *pool;
	struct notes *notes;
	pid_t pid;
	pid_t tid;		      /* Tried first; any other live thread serves too. */
	const struct layout *earlier; /* May be NULL. */
};

/* NULL if the process is gone or in the middle of exec. `areas_out` is empty. */
struct layout *loader_load(const struct load_request *request, area_list *areas_out);

/*
 * For an image that is gone, from the text of its maps at `time_ns`, which this alters. It uses
 * only files that can be shown to be the ones that were mapped.
 */
struct layout *loader_load_late(const struct load_request *request, const struct image *image,
				char *maps_text, int64_t time_ns);
