#include "base/root.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/vec.h"

#ifndef SYS_openat2
#define SYS_openat2 437 /* The same on x86-64 and AArch64. */
#endif

enum {
	NO_MAGIC_LINKS = 0x02, /* RESOLVE_NO_MAGICLINKS; old headers lack these two. */
	IN_ROOT = 0x10,	       /* RESOLVE_IN_ROOT */
	LINKS_MAX = 40,
	DEPTH_MAX = 128,
};

/* ".." pops a descriptor instead of asking the kernel, so a rename cannot lead the walk out. */
struct walk {
	int root_fd;
	VEC(int) opened;
	char *path;
	const char *rest; /* In `path`. */
	unsigned links;
};

static int fail_with(int code)
{
	errno = code;
	return -1;
}

/* Turns an O_PATH descriptor, which it closes, into one that reads the same file. */
static int reopen_if_regular(int path_fd)
{
	AUTO_CLOSE int fd = path_fd;
	struct stat status;
	char link[40];

	if (fd < 0 || fstat(fd, &status))
		return -1;
	if (!S_ISREG(status.st_mode))
		return fail_with(S_ISLNK(status.st_mode) ? ELOOP : EINVAL);
	snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
	/* Without O_NONBLOCK, the file's owner could hold the open up with a lease. */
	return open(link, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

static void walk_ascend_to(struct walk *walk, size_t depth)
{
	while (walk->opened.count > depth)
		cleanup_close(&walk->opened.items[--walk->opened.count]);
}

static void walk_deinit(struct walk *walk)
{
	walk_ascend_to(walk, 0);
	vec_deinit(&walk->opened);
	free(walk->path);
}

static int walk_follow(struct walk *walk, int link_fd)
{
	char target[PATH_MAX];
	ssize_t size = readlinkat(link_fd, "", target, sizeof(target));

	if (size <= 0 || size == sizeof(target) || ++walk->links > LINKS_MAX)
		return fail_with(ELOOP);

	char *path = xasprintf("%.*s%s", (int)size, target, walk->rest);

	free(walk->path);
	walk->rest = walk->path = path;
	if (target[0] == '/')
		walk_ascend_to(walk, 0);
	return 0;
}

static int walk_step(struct walk *walk, const char *name, int flags)
{
	size_t depth = walk->opened.count;
	struct stat status;

	if (!strcmp(name, ".."))
		walk_ascend_to(walk, depth ? depth - 1 : 0);
	if (!strcmp(name, "..") || !strcmp(name, "."))
		return 0;
	if (depth == DEPTH_MAX)
		return fail_with(ENAMETOOLONG);

	AUTO_CLOSE int fd = openat(depth ? vec_last(&walk->opened) : walk->root_fd, name,
				   O_PATH | O_NOFOLLOW | O_CLOEXEC);

	if (fd < 0 || fstat(fd, &status))
		return -1;
	if (S_ISLNK(status.st_mode) && (*walk->rest || !(flags & O_NOFOLLOW)))
		return walk_follow(walk, fd);
	if (*walk->rest && !S_ISDIR(status.st_mode))
		return fail_with(ENOTDIR);
	vec_push(&walk->opened, take_fd(&fd));
	return 0;
}

int root_open_by_walking(int root_fd, const char *path, int flags)
{
	AUTO(walk_deinit) struct walk walk = { .root_fd = root_fd, .path = xstrdup(path) };

	walk.rest = walk.path;
	while (*(walk.rest += strspn(walk.rest, "/"))) {
		size_t length = strcspn(walk.rest, "/");
		AUTO_FREE char *name = xstrndup(walk.rest, length);

		walk.rest += length;
		if (walk_step(&walk, name, flags))
			return -1;
	}
	if (!walk.opened.count)
		return fail_with(*path ? EINVAL : ENOENT);
	return reopen_if_regular(take_fd(&vec_last(&walk.opened)));
}

int root_open(int root_fd, const char *path, int flags)
{
	struct {
		uint64_t flags, mode, resolve;
	} how = { O_PATH | O_CLOEXEC | (flags & O_NOFOLLOW), 0, IN_ROOT | NO_MAGIC_LINKS };
	int fd = (int)syscall(SYS_openat2, root_fd, path, &how, sizeof(how));

	/* Old seccomp filters answer EPERM, and a rename anywhere meanwhile gives EAGAIN. */
	if (fd < 0 && (errno == ENOSYS || errno == EPERM || errno == EAGAIN))
		return root_open_by_walking(root_fd, path, flags);
	return reopen_if_regular(fd);
}
