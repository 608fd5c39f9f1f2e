/* Reads a profile in any of the formats, which it recognises by content. */
#pragma once

#include "base/notes.h"
#include "profile/sink.h"

/*
 * Feeds the whole of a file or pipe to the sink, from begin to end. Errors and notes call it
 * `name`. A frame that the file does not name has a function with an empty name. A value too large
 * to hold is INT64_MAX or its negative; a merge (profile/merge.h) refuses those.
 */
bool read_profile(int fd, const char *name, struct sink *sink, struct notes *notes,
		  struct error *err);
