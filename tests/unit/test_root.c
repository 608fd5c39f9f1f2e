#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/root.h"
#include "tests/unit/scratch.h"
#include "tests/unit/unit.h"

/* There is a "file" both in the root and beside it. */
static int make_root(void)
{
	AUTO_CLOSE int outside = scratch_create();

	assert_int_equal(mkdirat(outside, "root", 0755), 0);
	scratch_write(outside, "file", O_TRUNC, "outside");

	int root = openat(outside, "root", O_PATH);

	scratch_write(root, "file", O_TRUNC, "inside");
	assert_false(mkdirat(root, "a", 0755) || mkdirat(root, "a/b", 0755) ||
		     symlinkat("/file", root, "a/absolute") || symlinkat("../..", root, "a/up") ||
		     symlinkat("a/b", root, "deep") || symlinkat("loop", root, "loop") ||
		     symlinkat("/etc/passwd", root, "host") || mkfifoat(root, "fifo", 0644));
	return root;
}

static void check_both_ways(int root, const char *path, int flags, int expected_error)
{
	for (int walking = 0; walking < 2; walking++) {
		AUTO(buffer_deinit) struct buffer text = { 0 };
		AUTO_CLOSE int fd = (walking ? root_open_by_walking : root_open)(root, path, flags);

		assert_int_equal(fd < 0 ? errno : 0, expected_error);
		if (fd < 0)
			continue;
		assert_true(file_read_rest(fd, 100, &text));
		assert_string_equal(buffer_text(&text), "inside");
	}
}

TEST(paths_and_links_stay_inside_the_root)
{
	const char *const paths[] = {
		"file",	       "//./file",  "../file",	       "a/../../../file",
		"/a/absolute", "a/up/file", "deep/../absolute"
	};
	AUTO_CLOSE int root = make_root();

	for (size_t i = 0; i < ARRAY_SIZE(paths); i++)
		check_both_ways(root, paths[i], 0, 0);
	check_both_ways(root, "host", 0, ENOENT);
}

TEST(only_regular_files_are_opened)
{
	AUTO_CLOSE int root = make_root();

	check_both_ways(root, "fifo", 0, EINVAL);
	check_both_ways(root, "a", 0, EINVAL);
	check_both_ways(root, "/", 0, EINVAL);
	check_both_ways(root, "", 0, ENOENT);
	check_both_ways(root, "file/", 0, ENOTDIR);
	check_both_ways(root, "loop", 0, ELOOP);
}

TEST(nofollow_refuses_only_a_last_link)
{
	AUTO_CLOSE int root = make_root();

	check_both_ways(root, "a/absolute", O_NOFOLLOW, ELOOP);
	check_both_ways(root, "a/up/file", O_NOFOLLOW, 0);
}
