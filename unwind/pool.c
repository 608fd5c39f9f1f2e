#include "unwind/pool.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
	MAX_IDLE_MODULES = 48,
	TAIL_BYTES = 256 << 10,
};

struct pooled_module {
	struct module *module;
	size_t references;
	uint64_t released; /* Orders the idle ones. */
};

struct pooled_root {
	int fd;
	size_t references;
	uint64_t mount, inode;
};

struct pool {
	pthread_mutex_t lock;
	struct notes *notes;
	_Atomic uint64_t serial;
	VEC(struct pooled_module) modules;
	VEC(struct pooled_root) roots;
};

struct pool *pool_create(struct notes *notes)
{
	struct pool *pool = xcalloc(1, sizeof(*pool));

	pthread_mutex_init(&pool->lock, NULL);
	pool->notes = notes;
	return pool;
}

void pool_destroy(struct pool *pool)
{
	if (!pool)
		return;
	vec_each(entry, &pool->modules)
		module_destroy(entry->module);
	vec_deinit(&pool->modules);
	vec_deinit(&pool->roots);
	pthread_mutex_destroy(&pool->lock);
	free(pool);
}

uint64_t pool_serial(struct pool *pool)
{
	return ++pool->serial;
}

static struct pool *lock(struct pool *pool)
{
	pthread_mutex_lock(&pool->lock);
	return pool;
}

static void unlock(struct pool **pool)
{
	pthread_mutex_unlock(&(*pool)->lock);
}

#define LOCK_FOR_SCOPE(pool) AUTO(unlock) __attribute__((unused)) struct pool *locked_ = lock(pool)

static struct module *hold(struct pooled_module *entry)
{
	entry->references++;
	return entry->module;
}

struct module *pool_find_module(struct pool *pool, const struct stat *status)
{
	LOCK_FOR_SCOPE(pool);

	vec_each(entry, &pool->modules) {
		const struct stat *known = &entry->module->status;

		if (known->st_ino == status->st_ino && known->st_dev == status->st_dev &&
		    known->st_size == status->st_size &&
		    memcmp(&known->st_mtim, &status->st_mtim, sizeof(known->st_mtim)) == 0)
			return hold(entry);
	}
	return NULL;
}

/* Unloads the module that has been idle longest, if more than `allowed` are idle. */
static bool evict(struct pool *pool, size_t allowed)
{
	struct pooled_module *oldest = NULL;
	size_t idle = 0;

	vec_each(entry, &pool->modules) {
		idle += !entry->references;
		if (!entry->references && (!oldest || entry->released < oldest->released))
			oldest = entry;
	}
	if (!oldest || idle <= allowed)
		return false;
	module_destroy(oldest->module);
	vec_swap_remove(&pool->modules, oldest - pool->modules.items);
	return true;
}

static bool make_room(struct pool *pool)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit) != 0 || pool->modules.count < limit.rlim_cur / 2 ||
	    evict(pool, 0))
		return true;
	notes_add(
		pool->notes,
		"the targets map more programs and libraries than a limit of %llu open files allows for, so some stacks are cut short; raise it with ulimit -n",
		(unsigned long long)limit.rlim_cur);
	return false;
}

/* GNU ld leaves the symbol table out of the build id. Its names are at the end of the file. */
static bool same_tail(const struct module *a, const struct module *b)
{
	ssize_t size = MIN(a->status.st_size, TAIL_BYTES);
	AUTO_FREE char *tails = xmalloc(2 * size);

	return pread(a->fd, tails, size, a->status.st_size - size) == size &&
	       pread(b->fd, tails + size, size, a->status.st_size - size) == size &&
	       memcmp(tails, tails + size, size) == 0;
}

static bool same_content(const struct module *known, const struct module *module)
{
	return *module->build_id && known->status.st_size == module->status.st_size &&
	       known->fingerprint.hash == module->fingerprint.hash &&
	       strcmp(known->build_id, module->build_id) == 0 && module_is_intact(known) &&
	       same_tail(known, module);
}

struct module *pool_add_module(struct pool *pool, int fd)
{
	struct module *module = module_create(fd, pool_serial(pool));

	if (!module)
		return NULL;

	LOCK_FOR_SCOPE(pool);

	vec_each(entry, &pool->modules) {
		if (same_content(entry->module, module)) {
			module_destroy(module);
			return hold(entry);
		}
	}
	if (!make_room(pool)) {
		module_destroy(module);
		return NULL;
	}
	vec_push(&pool->modules, (struct pooled_module){ .module = module, .references = 1 });
	return module;
}

struct module *pool_hold_module(struct pool *pool, struct module *module)
{
	LOCK_FOR_SCOPE(pool);

	vec_each(entry, &pool->modules) {
		if (entry->module == module)
			return hold(entry);
	}
	return NULL;
}

void pool_release_module(struct pool *pool, struct module *module)
{
	LOCK_FOR_SCOPE(pool);

	vec_each(entry, &pool->modules) {
		if (entry->module == module && !--entry->references) {
			entry->released = pool_serial(pool);
			evict(pool, MAX_IDLE_MODULES);
			return;
		}
	}
}

int pool_add_root(struct pool *pool, int fd)
{
	struct pooled_root root = { .fd = fd, .references = 1 };
	struct statx status;

	if (fd < 0)
		return -1;
	/* One directory has other mounts beneath it in another namespace. Linux 5.8 tells which. */
	if (statx(fd, "", AT_EMPTY_PATH, STATX_INO | STATX_MNT_ID, &status) == 0 &&
	    status.stx_mask & STATX_MNT_ID) {
		root.mount = status.stx_mnt_id;
		root.inode = status.stx_ino;
	}

	LOCK_FOR_SCOPE(pool);

	vec_each(known, &pool->roots) {
		if (root.inode && known->inode == root.inode && known->mount == root.mount) {
			close(fd);
			known->references++;
			return known->fd;
		}
	}
	vec_push(&pool->roots, root);
	return fd;
}

void pool_release_root(struct pool *pool, int fd)
{
	LOCK_FOR_SCOPE(pool);

	vec_each(root, &pool->roots) {
		if (root->fd == fd && !--root->references) {
			close(fd);
			vec_swap_remove(&pool->roots, root - pool->roots.items);
			return;
		}
	}
}
