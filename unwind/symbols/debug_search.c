#include "unwind/symbols/debug_search.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <stdio.h>
#include <sys/vfs.h>
#include <unistd.h>
#include <zlib.h>

#include "base/cursor.h"
#include "base/file.h"
#include "base/root.h"
#include "base/text.h"
#include "unwind/symbols/debuginfod.h"
#include "unwind/symbols/dwarf_file.h"

#define SYSTEM_DIRECTORY "/usr/lib/debug"
#define CHECKSUM_MAX_BYTES (UINT64_C(2) << 30)

enum {
	LINK_MAX_BYTES = PATH_MAX + BUILD_ID_MAX_BYTES,
	CHUNK_BYTES = 1 << 20,
};

struct hunt {
	struct debug_query *query;
	int host_fd;
	VEC(char *) directories; /* The user's, made absolute. */

	struct build_id build_id;
	bool has_checksum;
	uint32_t checksum;
	bool takes_any; /* Else it must have symbols or DWARF. */

	struct elf_file *found;
	bool satisfied;
};

static struct hunt hunt_start(struct debug_query *query, struct elf_file *found_out)
{
	struct hunt hunt = { .query = query,
			     .host_fd = open("/", O_PATH | O_CLOEXEC),
			     .found = found_out };

	for (size_t i = 0; i < query->search->directory_count; i++) {
		char *directory = realpath(query->search->directories[i], NULL);

		if (directory)
			vec_push(&hunt.directories, directory);
	}
	return hunt;
}

static void hunt_deinit(struct hunt *hunt)
{
	vec_each(directory, &hunt->directories)
		free(*directory);
	vec_deinit(&hunt->directories);
	cleanup_close(&hunt->host_fd);
}

static bool has_checksum(struct elf_file *file, uint32_t wanted)
{
	AUTO(buffer_deinit) struct buffer chunk = { 0 };
	uLong checksum = 0;

	if (file->size_bytes > CHECKSUM_MAX_BYTES)
		return false;
	for (uint64_t at = 0; at < file->size_bytes; at += chunk.size) {
		if (!elf_file_read(file, at, MIN(file->size_bytes - at, CHUNK_BYTES), CHUNK_BYTES,
				   &chunk))
			return false;
		checksum = crc32(checksum, (const Bytef *)chunk.bytes, chunk.size);
	}
	return checksum == wanted;
}

static bool is_the_right_build(const struct hunt *hunt, struct elf_file *file)
{
	if (*hunt->build_id.hex && *file->build_id.hex)
		return !strcmp(hunt->build_id.hex, file->build_id.hex);
	return hunt->has_checksum && has_checksum(file, hunt->checksum);
}

/* The target chooses some paths, and reading the kernel's files can have effects. */
static bool is_stored(int fd)
{
	struct statfs status;

	return !fstatfs(fd, &status) && status.f_type != PROC_SUPER_MAGIC &&
	       status.f_type != SYSFS_MAGIC;
}

static void consider(struct hunt *hunt, int fd, const char *path)
{
	AUTO(elf_file_close) struct elf_file file = { 0 };
	struct error ignored;

	if (fd < 0 || !is_stored(fd) || !elf_file_open(&file, fd, &ignored))
		return;

	bool has_symbols = elf_file_section_of_type(&file, SHT_SYMTAB);
	bool is_enough = hunt->takes_any ||
			 (hunt->query->search->no_lines ? has_symbols : elf_file_has_dwarf(&file));

	if (!is_enough && (!has_symbols || hunt->found->elf))
		return;
	if (!is_the_right_build(hunt, &file)) {
		notes_add(hunt->query->search->notes,
			  "ignored the debug file %s: it is from another build of %s", path,
			  path_basename(hunt->query->path));
		return;
	}
	elf_file_close(hunt->found);
	*hunt->found = file;
	file = (struct elf_file){ 0 };
	hunt->satisfied = is_enough;
}

static void try_in(struct hunt *hunt, int root_fd, const char *path)
{
	if (hunt->satisfied || root_fd < 0)
		return;

	AUTO_CLOSE int fd = root_open(root_fd, path, 0);

	consider(hunt, fd, path);
}

/* A path in the target's root, and then on the host. */
PRINTF_LIKE(2, 3) static void try_path(struct hunt *hunt, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	AUTO_FREE char *path = xvasprintf(format, args);
	va_end(args);

	try_in(hunt, hunt->query->root_fd, path);
	try_in(hunt, hunt->host_fd, path);
}

/* A path below each of the user's directories. */
PRINTF_LIKE(2, 3) static void try_directories(struct hunt *hunt, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	AUTO_FREE char *tail = xvasprintf(format, args);
	va_end(args);

	vec_each(directory, &hunt->directories) {
		AUTO_FREE char *path = xasprintf("%s/%s", *directory, tail);

		try_in(hunt, hunt->host_fd, path);
	}
}

static void try_build_id(struct hunt *hunt)
{
	const char *id = hunt->build_id.hex;

	if (!*id)
		return;
	try_directories(hunt, ".build-id/%.2s/%s.debug", id, id + 2);
	try_directories(hunt, "%s/debuginfo", id); /* As in debuginfod's cache. */
	try_path(hunt, SYSTEM_DIRECTORY "/.build-id/%.2s/%s.debug", id, id + 2);
}

static void try_download(struct hunt *hunt)
{
	struct debug_query *query = hunt->query;

	if (hunt->satisfied || !*hunt->build_id.hex || !query->search->debuginfod)
		return;

	AUTO_CLOSE int fd = debuginfod_open(query->search->debuginfod, hunt->build_id.hex,
					    path_basename(query->path), &query->downloading);

	consider(hunt, fd, "from debuginfod");
}

static int directory_length(const char *path)
{
	return path_basename(path) - path;
}

/* .gnu_debuglink holds a file name, padding to 4 bytes, and the file's CRC-32. */
static const char *parse_debuglink(struct hunt *hunt, const struct buffer *section)
{
	struct cursor cursor = cursor_over(section->bytes, section->size);
	const char *name = cursor_text(&cursor);

	cursor_take(&cursor, 3 - strlen(name) % 4);
	hunt->checksum = cursor_uint(&cursor, 4);
	hunt->has_checksum = !cursor.failed;
	return *name && !strchr(name, '/') ? name : NULL;
}

static void try_debuglink(struct hunt *hunt, const char *name)
{
	const char *path = hunt->query->path;
	int length = directory_length(path);

	try_directories(hunt, "%s", name);
	try_directories(hunt, "%.*s%s", length, path, name);
	try_path(hunt, "%.*s%s", length, path, name);
	try_path(hunt, "%.*s.debug/%s", length, path, name);
	try_path(hunt, SYSTEM_DIRECTORY "/%.*s%s", length, path, name);
	/* Packages may still use /lib where it is a link to /usr/lib. */
	if (text_starts_with(path, "/usr/"))
		try_path(hunt, SYSTEM_DIRECTORY "%.*s%s", length - 4, path + 4, name);
}

bool debug_search_separate(struct debug_query *query, struct elf_file *module,
			   struct elf_file *debug_out)
{
	AUTO(hunt_deinit) struct hunt hunt = hunt_start(query, debug_out);
	AUTO(buffer_deinit) struct buffer section = { 0 };
	const char *link = NULL;

	hunt.build_id = module->build_id;
	if (elf_file_read_section(module, ".gnu_debuglink", LINK_MAX_BYTES, &section))
		link = parse_debuglink(&hunt, &section);
	try_build_id(&hunt);
	if (link)
		try_debuglink(&hunt, link);
	if (*hunt.build_id.hex) {
		try_directories(&hunt, "%s.debug", path_basename(query->path));
		try_directories(&hunt, "%s", path_basename(query->path));
	}
	try_download(&hunt);
	return debug_out->elf;
}

/* A relative link starts from where the file really is, not from a link in .build-id. */
static void try_beside(struct hunt *hunt, int fd, const char *link)
{
	const char *module = hunt->query->path;
	char name[40], path[PATH_MAX] = "";

	snprintf(name, sizeof(name), "/proc/self/fd/%d", fd);
	if (readlink(name, path, sizeof(path) - 1) > 0)
		try_path(hunt, "%.*s%s", directory_length(path), path, link);
	try_path(hunt, "%.*s%s", directory_length(module), module, link);
}

bool debug_search_shared(struct debug_query *query, struct elf_file *debug,
			 struct elf_file *shared_out)
{
	AUTO(hunt_deinit) struct hunt hunt = hunt_start(query, shared_out);
	AUTO(buffer_deinit) struct buffer section = { 0 };

	if (!elf_file_read_section(debug, ".gnu_debugaltlink", LINK_MAX_BYTES, &section))
		return false;

	struct cursor cursor = cursor_over(section.bytes, section.size);
	const char *link = cursor_text(&cursor);

	hunt.build_id = build_id_from_bytes(cursor.next, cursor_left(&cursor));
	hunt.takes_any = true;
	if (!*hunt.build_id.hex)
		return false;
	try_build_id(&hunt);
	if (text_starts_with(link, SYSTEM_DIRECTORY "/"))
		try_directories(&hunt, "%s", link + strlen(SYSTEM_DIRECTORY "/"));
	try_directories(&hunt, "%s", path_basename(link));
	if (*link == '/')
		try_path(&hunt, "%s", link);
	else
		try_beside(&hunt, debug->fd, link);
	try_download(&hunt);
	return shared_out->elf;
}
