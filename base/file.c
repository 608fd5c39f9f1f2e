#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

bool file_read_rest(int fd, size_t limit, struct buffer *contents)
{
	for (size_t total = 0; total <= limit;) {
		size_t room = MIN(MAX(total, 4096), 1 << 20);
		ssize_t got = TEMP_FAILURE_RETRY(read(fd, buffer_reserve(contents, room), room));

		if (got <= 0)
			return got == 0;
		contents->size += got;
		total += got;
	}
	errno = EFBIG;
	return false;
}

bool file_read_at(int directory, const char *path, size_t limit, struct buffer *contents)
{
	AUTO_CLOSE int fd = openat(directory, path, O_RDONLY | O_CLOEXEC);

	return fd >= 0 && file_read_rest(fd, limit, contents);
}

bool file_write_all(int fd, const void *bytes, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t wrote =
			TEMP_FAILURE_RETRY(write(fd, (const char *)bytes + done, size - done));

		if (wrote < 0)
			return false;
		done += wrote;
	}
	return true;
}

const char *path_basename(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}
