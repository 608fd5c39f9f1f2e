#include "cli/windows.h"

#include <inttypes.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "output/format.h"

bool window_check_path(const char *path, struct error *err)
{
	struct stat status;

	if (strcmp(path, "-") != 0 && *path_basename(path) &&
	    (stat(path, &status) || S_ISREG(status.st_mode)))
		return true;
	return error_set(err,
			 "--every writes a file for each window, and %s is not a file's name. Give "
			 "one such as DIR/app.pb.gz",
			 path);
}

static size_t suffix_length(const char *path)
{
	const struct format *format = format_of_path(path);
	const char *name = path_basename(path), *dot = strrchr(name, '.');

	if (format)
		return format_suffix_length(format, path);
	return dot && dot != name ? strlen(dot) : 0;
}

char *window_path(const char *path, int64_t start_unix_ns, int64_t number)
{
	size_t stem = strlen(path) - suffix_length(path);
	time_t start = start_unix_ns / NS_PER_S;
	char when[32];

	strftime(when, sizeof(when), "%Y%m%dT%H%M%SZ", gmtime_r(&start, &(struct tm){ 0 }));
	return xasprintf("%.*s-%s-%06" PRId64 "%s", (int)stem, path, when, number, path + stem);
}

void window_files_add(window_files *files, const char *path, size_t most)
{
	struct stat status;

	if (lstat(path, &status) == 0)
		vec_push(files, { xstrdup(path), status });
	if (files->count <= most)
		return;

	struct window_file oldest = files->items[0];

	memmove(files->items, files->items + 1, --files->count * sizeof(oldest));
	if (lstat(oldest.path, &status) == 0 && status.st_dev == oldest.status.st_dev &&
	    status.st_ino == oldest.status.st_ino)
		unlink(oldest.path);
	free(oldest.path);
}

void window_files_deinit(window_files *files)
{
	vec_each(file, files)
		free(file->path);
	vec_deinit(files);
}
