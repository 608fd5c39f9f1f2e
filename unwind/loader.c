#include "unwind/loader.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/map.h"
#include "base/proc.h"
#include "base/root.h"
#include "base/text.h"
#include "unwind/pool.h"
#include "unwind/rebuild.h"

enum {
	MAX_ATTEMPTS = 3,
	MAX_NOTED_FILES = 4,
	MAX_SEGMENTS_BEFORE_CODE = 64,
};

struct loader {
	struct module_finder finder;
	const struct load_request *request;
	struct live_memory live;
	struct layout *layout;
	maps_list maps;
	char *root_path;    /* The target's root as we see it, if it has changed root; else NULL. */
	struct map not_elf; /* By inode. A JIT may map one file thousands of times. */
	size_t rebuilt;
};

/* Opens what a link under /proc leads to, unless that is a device. */
static int open_proc_link(pid_t tid, const char *name)
{
	AUTO_CLOSE int handle = proc_open(tid, name, O_PATH);
	struct stat status;
	char path[48];

	if (handle < 0 || fstat(handle, &status) != 0 || !S_ISREG(status.st_mode))
		return -1;
	snprintf(path, sizeof(path), "/proc/self/fd/%d", handle);
	return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

static int open_mapped(const struct loader *loader, const struct maps_entry *entry)
{
	char name[64];

	snprintf(name, sizeof(name), "map_files/%" PRIx64 "-%" PRIx64, entry->start, entry->limit);
	return open_proc_link(loader->live.tid, name);
}

static int open_in_root(const struct loader *loader, const struct maps_entry *entry)
{
	return loader->layout->root_fd < 0 ? -1
					   : root_open(loader->layout->root_fd, entry->path, 0);
}

static int open_executable(const struct loader *loader, const struct maps_entry *entry)
{
	size_t index = maps_search(&loader->maps, loader->layout->image.entry);

	if (index == loader->maps.count || !maps_same_file(&loader->maps.items[index], entry))
		return -1;
	return open_proc_link(loader->live.tid, "exe");
}

/* For what a process loaded before it changed its root. */
static int open_on_host(const struct loader *loader, const struct maps_entry *entry)
{
	AUTO_CLOSE int root = loader->root_path ? open("/", O_PATH | O_CLOEXEC) : -1;

	return root < 0 ? -1 : root_open(root, entry->path, 0);
}

/*
 * A name may lead to other content by now, and even a map_files link may. On overlayfs and btrfs
 * the mapped file itself shows another device than the maps do.
 */
static bool is_the_mapped_file(struct loader *loader, const struct maps_entry *entry,
			       const struct stat *status, const struct module *module)
{
	bool same_inode = status->st_ino == entry->inode;
	uint64_t bias;

	if (same_inode && status->st_dev == entry->device)
		return true;
	if (!module_bias(module, &loader->maps, entry, &bias))
		return false;
	return (same_inode || *module->build_id) &&
	       module_presence(module, bias, &loader->live.memory) == PRESENCE_CONFIRMED;
}

/* Takes over `fd`. */
static struct module *try_file(struct loader *loader, const struct maps_entry *entry, int fd)
{
	struct pool *pool = loader->request->pool;
	AUTO_CLOSE int file = fd;
	struct stat status;

	if (file < 0 || fstat(file, &status) != 0)
		return NULL;

	struct module *module =
		pool_find_module(pool, &status) ?: pool_add_module(pool, take_fd(&file));

	if (module && !is_the_mapped_file(loader, entry, &status, module))
		pool_release_module(pool, TAKE(module));
	return module;
}

static struct module *try_memory(struct loader *loader, const struct maps_entry *entry)
{
	const struct maps_entry *head = entry;

	for (int left = MAX_SEGMENTS_BEFORE_CODE; left; left--, head--) {
		/* A small file from lld has several segments that all start in its first page. */
		bool is_first = head == loader->maps.items || !maps_same_file(head - 1, entry) ||
				head[-1].file_offset;

		if (maps_same_file(head, entry) && !head->file_offset && is_first) {
			int fd = rebuild_loaded(&loader->live.memory, head->start);

			return fd < 0 ? NULL : pool_add_module(loader->request->pool, fd);
		}
		if (head == loader->maps.items)
			break;
	}
	return NULL;
}

static struct module *find_module(struct module_finder *finder, const struct maps_entry *entry)
{
	static int (*const sources[])(const struct loader *, const struct maps_entry *) = {
		open_mapped,
		open_executable,
		open_in_root,
		open_on_host,
	};
	struct loader *loader = CONTAINER_OF(finder, struct loader, finder);
	uint64_t file_key = hash_combine(entry->device, entry->inode);
	struct module *module = NULL;

	if (strcmp(entry->path, "[vdso]") == 0) {
		int fd = rebuild_verbatim(&loader->live.memory, entry->start,
					  entry->limit - entry->start);

		return fd < 0 ? NULL : pool_add_module(loader->request->pool, fd);
	}
	if (!entry->inode || map_get(&loader->not_elf, file_key))
		return NULL;
	for (size_t i = 0; i < ARRAY_SIZE(sources) && !module; i++)
		module = try_file(loader, entry, sources[i](loader, entry));
	if (!module && (module = try_memory(loader, entry)) && loader->rebuilt++ < MAX_NOTED_FILES)
		notes_add(
			loader->request->notes,
			"%s could not be read as it was loaded, so it was taken from memory, which has only exported names; as root, sampler can open deleted and replaced files",
			entry->path);
	if (!module)
		map_put(&loader->not_elf, file_key, true);
	return module;
}

/* The maps give paths from our root, where that is above the target's. */
static void strip_root_path(struct loader *loader)
{
	loader->root_path = proc_read_link(loader->live.tid, "root");
	if (!loader->root_path || strcmp(loader->root_path, "/") == 0) {
		free(TAKE(loader->root_path));
		return;
	}

	size_t length = strlen(loader->root_path);

	vec_each(entry, &loader->maps) {
		if (text_starts_with(entry->path, loader->root_path) && entry->path[length] == '/')
			entry->path += length;
	}
}

static void describe_process(struct layout *layout, pid_t pid, pid_t tid)
{
	AUTO_FREE char *status = proc_read(tid, "status", NULL);

	layout->pid = pid;
	layout->inner_pid = proc_inner_pid(pid);
	layout->uid = (uid_t)proc_field_number(status, "Uid");
	layout->root_fd = pool_add_root(layout->pool, proc_open(tid, "root", O_PATH | O_DIRECTORY));
}

static struct layout *load_through(const struct load_request *request, pid_t tid,
				   area_list *areas_out)
{
	struct image image, after;

	if (!image_read(tid, &image))
		return NULL;

	struct loader loader = { .finder.find = find_module,
				 .request = request,
				 .live = live_memory_of(tid),
				 .layout = layout_create(request->pool, &image) };

	describe_process(loader.layout, request->pid, tid);

	AUTO_FREE char *text = proc_read(tid, "maps", NULL);

	/* Only if the image is the same afterwards is the text whole, and this image's. */
	if (!text || !image_read(tid, &after) || after.key != image.key) {
		layout_release(loader.layout);
		return NULL;
	}
	maps_parse(text, &loader.maps);
	strip_root_path(&loader);
	layout_fill(loader.layout, &loader.maps, request->earlier, &loader.finder);
	/* After an exec, the files and the memory would have been another program's. */
	if (image_read(tid, &after) && after.key != image.key)
		layout_release(TAKE(loader.layout));
	else
		areas_from_maps(&loader.maps, areas_out);
	vec_deinit(&loader.maps);
	map_deinit(&loader.not_elf);
	free(loader.root_path);
	return loader.layout;
}

struct layout *loader_load(const struct load_request *request, area_list *areas_out)
{
	struct layout *layout = load_through(request, request->tid, areas_out);
	pid_list threads = { 0 };

	/* That thread may have ended, even if it is the main one. */
	for (int attempt = 1; !layout && attempt < MAX_ATTEMPTS; attempt++) {
		AUTO_CLOSE int tasks = proc_open(request->pid, "task", O_RDONLY | O_DIRECTORY);

		if (tasks < 0 || !proc_list_ids(tasks, &threads))
			break;
		for (size_t i = 0; i < threads.count && !layout; i++)
			layout = load_through(request, threads.items[i], areas_out);
	}
	vec_deinit(&threads);
	return layout;
}

struct late_loader {
	struct module_finder finder;
	struct pool *pool;
	int root_fd;
	int64_t real_time_ns;
};

static struct module *find_module_late(struct module_finder *finder, const struct maps_entry *entry)
{
	const struct late_loader *loader = CONTAINER_OF(finder, struct late_loader, finder);
	AUTO_CLOSE int fd = entry->inode ? root_open(loader->root_fd, entry->path, 0) : -1;
	struct stat status;

	/* Once a file is unmapped and deleted, a new one can get its inode. */
	if (fd < 0 || fstat(fd, &status) != 0 || status.st_ino != entry->inode ||
	    status.st_dev != entry->device ||
	    status.st_ctim.tv_sec * NS_PER_S + status.st_ctim.tv_nsec > loader->real_time_ns)
		return NULL;
	return pool_find_module(loader->pool, &status)
		       ?: pool_add_module(loader->pool, take_fd(&fd));
}

struct layout *loader_load_late(const struct load_request *request, const struct image *image,
				char *maps_text, int64_t time_ns)
{
	const struct layout *earlier = request->earlier;
	struct layout *layout = layout_create(request->pool, image);
	AUTO_CLOSE int own_root = open("/", O_PATH | O_CLOEXEC);
	maps_list maps = { 0 };

	layout->pid = request->pid;
	layout->inner_pid = earlier ? earlier->inner_pid : request->pid;
	layout->uid = earlier ? earlier->uid : (uid_t)-1;
	if (earlier && earlier->root_fd >= 0)
		layout->root_fd =
			pool_add_root(request->pool, fcntl(earlier->root_fd, F_DUPFD_CLOEXEC, 0));

	struct late_loader loader = {
		.finder.find = find_module_late,
		.pool = request->pool,
		.root_fd = layout->root_fd < 0 ? own_root : layout->root_fd,
		.real_time_ns = clock_read_ns(CLOCK_REALTIME) - (clock_now_ns() - time_ns),
	};

	maps_parse(maps_text, &maps);
	layout_fill(layout, &maps, earlier, &loader.finder);
	vec_deinit(&maps);
	return layout;
}
