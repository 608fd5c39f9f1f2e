#include "tests/unit/scratch.h"

#include <fcntl.h>
#include <string.h>

#include "base/file.h"
#include "tests/unit/unit.h"

int scratch_create(void)
{
	AUTO_FREE char *path = xasprintf("%s/scratch-XXXXXX", getenv("TMPDIR") ?: "/tmp");

	assert_non_null(mkdtemp(path));
	return open(path, O_RDONLY | O_DIRECTORY);
}

void scratch_write(int directory, const char *path, int flags, const char *text)
{
	AUTO_CLOSE int fd = openat(directory, path, O_WRONLY | O_CREAT | flags, 0644);

	assert_true(file_write_all(fd, text, strlen(text)));
}
