#include "unwind/symbols/jit_maps.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/proc.h"
#include "base/root.h"
#include "base/text.h"

#define IDLE_NS (60 * NS_PER_S)
#define CLOCK_SLACK_NS (2 * NS_PER_S)

enum {
	MAPS_MAX = 128,
	TOTAL_MAX_BYTES = 512 << 20,
	WINDOW_MAX_BYTES = 64 << 20, /* Past it, the map starts again from the newest half. */
	ENTRIES_MAX = 2 << 20,
	CHUNK_BYTES = 64 << 10,
	TAIL_BYTES = 256,
	RESTART_COST_FACTOR = 10,
};

struct jit_map {
	uint64_t image_serial, version;
	int64_t used_ns;
	int64_t started_unix_ns; /* The process's; 0 if unknown. */
	char path[32];
	int fd;

	struct perf_map names;
	off_t window_start, offset; /* What `names` was read from. */
	uint64_t tail_hash;	    /* Of the last bytes read, to tell growth from a rewrite. */
	struct timespec modified;
	int64_t rest_until_ns;
};

static int64_t start_time_of(pid_t pid)
{
	struct proc_stat stat;

	if (!proc_stat_read(pid, &stat))
		return 0;
	return clock_read_ns(CLOCK_REALTIME) - clock_read_ns(CLOCK_BOOTTIME) +
	       (int64_t)stat.start_ticks * (NS_PER_S / sysconf(_SC_CLK_TCK));
}

static void drop(struct jit_maps *maps, size_t index)
{
	struct jit_map *map = maps->maps.items[index];

	cleanup_close(&map->fd);
	perf_map_deinit(&map->names);
	free(map);
	vec_swap_remove(&maps->maps, index);
}

/* Drops the least recently used maps. */
static void make_room(struct jit_maps *maps, const struct jit_map *kept)
{
	while (maps->maps.count > 1) {
		size_t oldest = maps->maps.items[0] == kept, total = 0;

		for (size_t i = 0; i < maps->maps.count; i++) {
			const struct jit_map *map = maps->maps.items[i];

			total += perf_map_size_bytes(&map->names);
			if (map != kept && map->used_ns < maps->maps.items[oldest]->used_ns)
				oldest = i;
		}
		if (maps->maps.count <= MAPS_MAX && total <= TOTAL_MAX_BYTES)
			return;
		drop(maps, oldest);
	}
}

static struct jit_map *map_of(struct jit_maps *maps, const struct layout *layout)
{
	vec_each(known, &maps->maps) {
		if ((*known)->image_serial == layout->image_serial)
			return *known;
	}

	struct jit_map *map = xcalloc(1, sizeof(*map));

	map->image_serial = layout->image_serial;
	map->started_unix_ns = start_time_of(layout->pid);
	map->fd = -1;
	snprintf(map->path, sizeof(map->path), "/tmp/perf-%d.map", layout->inner_pid);
	vec_push(&maps->maps, map);
	return map;
}

/* Why the file is not to be believed; NULL if it is. Anyone can write to /tmp. */
static const char *objection_to(const struct jit_map *map, const struct layout *layout, int fd)
{
	struct stat status;

	if (fd < 0 || fstat(fd, &status))
		return errno == ELOOP	 ? "it is a link"
		       : errno == EINVAL ? "it is not a regular file"
					 : strerror(errno);
	if (status.st_uid != layout->uid && status.st_uid != 0)
		return "it belongs to another user than the process";
	if (status.st_mtim.tv_sec < (map->started_unix_ns - CLOCK_SLACK_NS) / NS_PER_S)
		return "it is older than the process";
	return NULL;
}

static void forget(struct jit_map *map, off_t new_start)
{
	perf_map_deinit(&map->names);
	map->names.skipping = new_start > 0;
	map->window_start = map->offset = new_start;
	map->modified = (struct timespec){ 0 };
}

static void open_file(struct jit_maps *maps, struct jit_map *map, const struct layout *layout)
{
	AUTO_CLOSE int fd = root_open(layout->root_fd, map->path, O_NOFOLLOW);

	if (fd < 0 && (errno == ENOENT || errno == ENOTDIR || layout->root_fd < 0))
		return;

	const char *objection = objection_to(map, layout, fd);

	if (objection) {
		notes_add(maps->notes, "generated code has no names from %s: %s", map->path,
			  objection);
		return;
	}
	cleanup_close(&map->fd);
	map->fd = take_fd(&fd);
	forget(map, 0);
}

static uint64_t hash_of_tail(const struct jit_map *map)
{
	char tail[TAIL_BYTES];
	off_t size = MIN(map->offset, TAIL_BYTES);
	ssize_t got = pread(map->fd, tail, size, map->offset - size);

	return hash_bytes(tail, MAX(got, 0));
}

static void read_up_to(struct jit_map *map, off_t end)
{
	AUTO_FREE char *chunk = xmalloc(CHUNK_BYTES);
	ssize_t got;

	while (map->offset < end &&
	       (got = pread(map->fd, chunk, MIN(end - map->offset, CHUNK_BYTES), map->offset)) >
		       0) {
		/* Only lines far shorter than real ones get here; the newest matter most. */
		if (map->names.entries.count > ENTRIES_MAX - CHUNK_BYTES)
			forget(map, map->offset);
		perf_map_feed(&map->names, chunk, got);
		map->offset += got;
	}
	map->tail_hash = hash_of_tail(map);
}

static void read_changes(struct jit_maps *maps, struct jit_map *map, const struct stat *status)
{
	if (map->offset && (status->st_size < map->offset || hash_of_tail(map) != map->tail_hash))
		forget(map, 0);
	if (status->st_size - map->window_start > WINDOW_MAX_BYTES)
		forget(map, status->st_size - WINDOW_MAX_BYTES / 2);

	int64_t start_ns = clock_now_ns();
	bool large = status->st_size - map->offset > WINDOW_MAX_BYTES / 16;

	map->version = ++maps->last_version;
	/* A file that is rewritten without end must not take all of the namer's time. */
	if (large && start_ns < map->rest_until_ns)
		return;
	read_up_to(map, status->st_size);
	if (large)
		map->rest_until_ns = start_ns + RESTART_COST_FACTOR * (clock_now_ns() - start_ns);
	map->modified = status->st_mtim;
	if (map->window_start)
		notes_add(maps->notes, "%s is too long: only its newest lines are used", map->path);
	if (map->names.bad_lines)
		notes_add(maps->notes, "%s has lines that are not \"START SIZE NAME\"", map->path);
}

static void refresh(struct jit_maps *maps, struct jit_map *map, const struct layout *layout)
{
	struct stat status;

	/* A map that was deleted and not replaced stays in use. */
	if (map->fd < 0 || fstat(map->fd, &status) || !status.st_nlink) {
		open_file(maps, map, layout);
		if (map->fd < 0 || fstat(map->fd, &status))
			return;
	}
	if (status.st_size != map->offset || status.st_mtim.tv_sec != map->modified.tv_sec ||
	    status.st_mtim.tv_nsec != map->modified.tv_nsec)
		read_changes(maps, map, &status);
}

struct jit_names jit_maps_refresh(struct jit_maps *maps, const struct layout *layout)
{
	struct jit_map *map = map_of(maps, layout);
	uint64_t version = map->version;

	map->used_ns = clock_now_ns();
	refresh(maps, map, layout);
	if (map->version != version || maps->maps.count > MAPS_MAX)
		make_room(maps, map);
	return (struct jit_names){ &map->names, map->version };
}

void jit_maps_drop_idle(struct jit_maps *maps, int64_t now_ns)
{
	for (size_t i = maps->maps.count; i--;) {
		if (now_ns - maps->maps.items[i]->used_ns > IDLE_NS)
			drop(maps, i);
	}
}

void jit_maps_deinit(struct jit_maps *maps)
{
	while (maps->maps.count)
		drop(maps, 0);
	vec_deinit(&maps->maps);
}
