/* The names of windows' files, and the deleting of old ones. */
#pragma once

#include <sys/stat.h>

#include "base/error.h"
#include "base/vec.h"

/* Fails for a path that is no file, such as "-", since each window needs its own. */
bool window_check_path(const char *path, struct error *err);

/* The path with the start, in UTC, and the number before its suffix; for the caller to free. */
char *window_path(const char *path, int64_t start_unix_ns, int64_t number);

struct window_file {
	char *path;
	struct stat status;
};

/* The finished files of this run, oldest first. `{ 0 }` is none. */
typedef VEC(struct window_file) window_files;

/* Adds one, and deletes those beyond the last `most`, unless something else is now in their place.
 */
void window_files_add(window_files *files, const char *path, size_t most);
void window_files_deinit(window_files *files);
