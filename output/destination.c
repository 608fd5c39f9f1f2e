#include "output/destination.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <linux/magic.h>
#include <stdio.h>
#include <string.h>
#include <sys/statfs.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/hash.h"
#include "base/sudo.h"

enum {
	LINKS_MAX = 40
};

static bool is_trusted(uid_t owner)
{
	return owner == 0 || owner == geteuid() || owner == sudo_id("SUDO_UID");
}

/* Links such as /proc/self/fd/1 are the kernel's own, and their text is not always a path. */
static bool is_in_proc(int directory)
{
	struct statfs system;

	return fstatfs(directory, &system) == 0 && system.f_type == PROC_SUPER_MAGIC;
}

/* The walk along a path, one part at a time, so that each link's owner can be checked. */
struct walk {
	struct destination *at;
	char *rest;
	int links;
};

static bool enter(struct walk *walk, const char *name, int flags, struct error *err)
{
	int next = openat(walk->at->directory, name, O_PATH | O_DIRECTORY | O_CLOEXEC | flags);

	if (next < 0)
		return error_errno(err, "directory '%s'", name);
	cleanup_close(&walk->at->directory);
	walk->at->directory = next;
	return true;
}

static bool follow(struct walk *walk, int link, uid_t owner, struct error *err)
{
	char target[PATH_MAX];
	ssize_t length = readlinkat(link, "", target, sizeof(target) - 1);

	if (length < 0)
		return error_errno(err, "link '%s'", walk->at->name);
	if (!is_trusted(owner))
		return error_set(err,
				 "'%s' is a link that belongs to another user (uid %u), so it is "
				 "not followed. Remove it, or choose another path",
				 walk->at->name, owner);
	if (++walk->links > LINKS_MAX)
		return error_set(err, "%s", strerror(ELOOP));

	AUTO_FREE char *after = walk->rest;

	walk->rest = xasprintf("%.*s%s", (int)length, target, after);
	return target[0] != '/' || enter(walk, "/", 0, err);
}

/* Moves the first part of what is left to at->name. */
static void take_part(struct walk *walk)
{
	const char *part = walk->rest + strspn(walk->rest, "/");
	size_t length = strcspn(part, "/");

	free(walk->at->name);
	walk->at->name = length ? xstrndup(part, length) : xstrdup(".");
	memmove(walk->rest, part + length, strlen(part + length) + 1);
}

/* Ends with the last directory and the last name, which is no link unless it is in /proc. */
static bool walk_to_end(struct walk *walk, struct error *err)
{
	struct destination *at = walk->at;

	if (!enter(walk, walk->rest[0] == '/' ? "/" : ".", 0, err))
		return false;
	for (bool walking = true; walking;) {
		take_part(walk);

		AUTO_CLOSE int part =
			openat(at->directory, at->name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
		bool in_proc = is_in_proc(at->directory);
		struct stat status;

		if (part >= 0 && !fstat(part, &status) && S_ISLNK(status.st_mode) && !in_proc)
			walking = follow(walk, part, status.st_uid, err);
		else if (*walk->rest)
			walking = enter(walk, at->name, in_proc ? 0 : O_NOFOLLOW, err);
		else
			return true;
	}
	return false;
}

static bool open_direct(struct destination *at, int flags, struct error *err)
{
	at->direct = openat(at->directory, at->name, O_WRONLY | O_NOCTTY | O_CLOEXEC | flags);
	if (at->direct < 0 || fstat(at->direct, &at->status))
		return error_errno(err, "opening it");
	cleanup_close(&at->directory);
	return true;
}

/* Finds out now what would make the rename fail once the samples are in. */
static bool check_replaceable(struct destination *at, const struct statx *earlier,
			      struct error *err)
{
	uid_t self = geteuid();

	if (faccessat(at->directory, at->name, W_OK, AT_EACCESS))
		return error_errno(err, "the file that is there");
	if (earlier->stx_attributes & (STATX_ATTR_MOUNT_ROOT | STATX_ATTR_APPEND))
		return error_set(err, "it is a mount point or append-only, so it cannot be "
				      "replaced. Choose another path, or use -o - with >");
	if ((at->status.st_mode & S_ISVTX) && self && self != earlier->stx_uid &&
	    self != at->status.st_uid)
		return error_set(err, "it belongs to another user (uid %u). Choose another path",
				 earlier->stx_uid);
	if (is_trusted(earlier->stx_uid))
		at->earlier_mode = earlier->stx_mode;
	return true;
}

static bool settle(struct destination *at, struct error *err)
{
	bool in_proc = is_in_proc(at->directory);
	struct statx there;

	if (fstat(at->directory, &at->status))
		return error_errno(err, "its directory");
	if (statx(at->directory, at->name, in_proc ? 0 : AT_SYMLINK_NOFOLLOW, STATX_BASIC_STATS,
		  &there))
		return (errno == ENOENT && !in_proc) || error_errno(err, "looking it up");
	if (S_ISDIR(there.stx_mode))
		return error_set(err, "it is a directory. Name a file in it");
	if (S_ISBLK(there.stx_mode))
		return error_set(err, "it is a block device. Name a file");
	if (in_proc)
		return open_direct(at, O_APPEND, err);
	if (S_ISREG(there.stx_mode))
		return check_replaceable(at, &there, err);
	if ((at->status.st_mode & S_IWOTH) && !is_trusted(there.stx_uid))
		return error_set(err,
				 "another user (uid %u) put a special file there. Remove it, or "
				 "choose another path",
				 there.stx_uid);
	if (!open_direct(at, O_NOFOLLOW, err))
		return false;
	return at->status.st_ino == there.stx_ino ||
	       error_set(err, "it was replaced while it was being opened");
}

static bool open_standard_output(struct destination *at, struct error *err)
{
	at->direct = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 3);
	if (at->direct < 0 || fstat(at->direct, &at->status))
		return error_errno(err, "opening it");
	return (fcntl(at->direct, F_GETFL) & O_ACCMODE) != O_RDONLY ||
	       error_set(err, "it is not open for writing");
}

bool destination_open(const char *path, struct destination *destination_out, struct error *err)
{
	*destination_out = (struct destination){ .directory = -1, .direct = -1 };
	if (strcmp(path, "-") == 0)
		return open_standard_output(destination_out, err);

	struct walk walk = { .at = destination_out, .rest = xstrdup(path) };

	destination_out->directory = AT_FDCWD;

	bool arrived = walk_to_end(&walk, err);

	free(walk.rest);
	return arrived && settle(destination_out, err);
}

void destination_deinit(struct destination *destination)
{
	cleanup_close(&destination->directory);
	cleanup_close(&destination->direct);
	free(TAKE(destination->name));
}

static bool is_same_inode(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

/* As in `-o - -o FILE >FILE`. */
static bool would_replace(const struct destination *file, const struct destination *direct)
{
	struct stat there;

	return !fstatat(file->directory, file->name, &there, AT_SYMLINK_NOFOLLOW) &&
	       is_same_inode(&there, &direct->status);
}

bool destination_collides(const struct destination *a, const struct destination *b)
{
	if (a->direct >= 0 && b->direct >= 0)
		return is_same_inode(&a->status, &b->status) && !S_ISCHR(a->status.st_mode);
	if (a->direct >= 0 || b->direct >= 0)
		return a->direct >= 0 ? would_replace(b, a) : would_replace(a, b);
	return is_same_inode(&a->status, &b->status) && strcmp(a->name, b->name) == 0;
}

static char *temporary_name(void)
{
	return xasprintf(".sampler-%016" PRIx64, hash_combine(getpid(), clock_now_ns()));
}

/* Without a name where the file system can do that, so that a crash leaves nothing behind. */
static bool create_in(int directory, mode_t mode, struct draft *draft)
{
	*draft = (struct draft){ .fd = -1 };
	if (access("/proc/self/fd", X_OK) == 0) /* The way to give it a name later. */
		draft->fd = openat(directory, ".", O_TMPFILE | O_RDWR | O_CLOEXEC, mode);
	if (draft->fd >= 0)
		return true;

	AUTO_FREE char *name = temporary_name();

	draft->fd = openat(directory, name, O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, mode);
	if (draft->fd >= 0)
		draft->name = TAKE(name);
	return draft->fd >= 0;
}

bool draft_create(const struct destination *destination, struct draft *draft_out, struct error *err)
{
	mode_t earlier = destination->earlier_mode;

	if (!create_in(destination->directory, earlier ? 0600 : 0666, draft_out))
		return error_errno(err, "creating a file in its directory");

	/* Some file systems have no modes or owners, which is no reason to lose the profile. */
	if (earlier)
		fchmod(draft_out->fd, earlier & 0666);
	(void)!fchown(draft_out->fd, sudo_id("SUDO_UID"), sudo_id("SUDO_GID"));
	return true;
}

bool draft_publish(const struct destination *destination, struct draft *draft, struct error *err)
{
	int directory = destination->directory;

	if (!draft->name) {
		AUTO_FREE char *self = xasprintf("/proc/self/fd/%d", draft->fd);
		AUTO_FREE char *name = temporary_name();

		if (linkat(AT_FDCWD, self, directory, name, AT_SYMLINK_FOLLOW))
			return error_errno(err, "naming the new file");
		draft->name = TAKE(name);
	}
	if (renameat(directory, draft->name, directory, destination->name))
		return error_errno(err, "renaming the new file");
	free(TAKE(draft->name));
	return true;
}

void draft_deinit(const struct destination *destination, struct draft *draft)
{
	if (draft->name)
		unlinkat(destination->directory, draft->name, 0);
	free(TAKE(draft->name));
	cleanup_close(&draft->fd);
}

void destination_make_folder(const char *path)
{
	AUTO(destination_deinit)
	struct destination at = { .directory = AT_FDCWD, .direct = -1 };
	struct walk walk = { .at = &at, .rest = xstrdup(path) };

	for (size_t size = strlen(path); size > 1 && walk.rest[size - 1] == '/';)
		walk.rest[--size] = '\0';
	if (walk_to_end(&walk, &(struct error){ 0 }) && !mkdirat(at.directory, at.name, 0777) &&
	    enter(&walk, at.name, O_NOFOLLOW, &(struct error){ 0 }))
		(void)!fchownat(at.directory, "", sudo_id("SUDO_UID"), sudo_id("SUDO_GID"),
				AT_EMPTY_PATH);
	free(walk.rest);
}

int destination_scratch_file(const struct destination *destination, struct error *err)
{
	const char *elsewhere = getenv("TMPDIR") ?: "/tmp";
	bool beside = destination && destination->directory >= 0;
	AUTO_CLOSE int directory = openat(beside ? destination->directory : AT_FDCWD,
					  beside ? "." : elsewhere, O_PATH | O_CLOEXEC);
	struct draft draft;

	if (directory < 0 || !create_in(directory, 0600, &draft)) {
		error_errno(err, "creating a temporary file in %s",
			    beside ? "its directory" : elsewhere);
		return -1;
	}
	if (draft.name)
		unlinkat(directory, draft.name, 0);
	free(draft.name);
	return draft.fd;
}
