#include "cli/input_binaries.h"

#include <errno.h>
#include <fcntl.h>

#include "base/file.h"
#include "base/root.h"
#include "unwind/symbols/debuginfod.h"

/* A profile may name any path, so a FIFO or a device must not be opened. */
static int open_regular_file(const char *path)
{
	AUTO_FREE char *absolute = realpath(path, NULL);
	AUTO_CLOSE int root = absolute ? open("/", O_PATH | O_CLOEXEC) : -1;

	return root < 0 ? -1 : root_open(root, absolute, 0);
}

static struct binary *binary_at(struct binaries *binaries, const char *path)
{
	struct binary *binary = map_get_pointer(&binaries->by_path, hash_text(path));

	if (binary)
		return binary;
	binary = xcalloc(1, sizeof(*binary));
	binary->path = xstrdup(path);
	vec_push(&binaries->all, binary);
	map_put_pointer(&binaries->by_path, hash_text(path), binary);

	int fd = open_regular_file(path);

	if (fd < 0)
		binary->problem = xstrdup(errno == EINVAL ? "not a regular file" : strerror(errno));
	else if (!(binary->module = module_create(fd, binaries->all.count)))
		binary->problem = xstrdup("not an ELF file for a machine that sampler knows");
	return binary;
}

bool binaries_init(struct binaries *binaries, const struct options *options, struct notes *notes,
		   struct error *err)
{
	*binaries = (struct binaries){ .search = { .directories = options->debug_dirs.items,
						   .directory_count = options->debug_dirs.count,
						   .no_lines = options->no_lines,
						   .notes = notes } };
	if (options->debuginfod)
		binaries->search.debuginfod = debuginfod_create(notes);
	vec_each(path, &options->binaries) {
		struct binary *binary = binary_at(binaries, *path);

		binary->was_given = true;
		if (!binary->module)
			return error_set(err, "--binary %s: %s", *path, binary->problem);
	}
	return true;
}

void binaries_deinit(struct binaries *binaries)
{
	vec_each(each, &binaries->all) {
		symbolizer_destroy((*each)->symbolizer);
		module_destroy((*each)->module);
		free((*each)->path);
		free((*each)->problem);
		free(*each);
	}
	vec_deinit(&binaries->all);
	map_deinit(&binaries->by_path);
	debuginfod_destroy(binaries->search.debuginfod);
}

/* The best evidence that a file of --binary is meant for the mapping; 0 if there is none. */
static int likeness(const struct binary *binary, const struct mapping *mapping, bool is_program)
{
	const char *name = path_basename(binary->path), *soname = binary->module->soname;

	if (mapping && *mapping->build_id &&
	    !strcasecmp(mapping->build_id, binary->module->build_id))
		return 3;
	if (mapping && (strcmp(path_basename(mapping->path), name) == 0 ||
			(soname && strcmp(path_basename(mapping->path), soname) == 0)))
		return 2;
	return is_program && !soname && !strstr(name, ".so");
}

static struct binary *given_for(struct binaries *binaries, const struct mapping *mapping,
				bool is_program)
{
	struct binary *best = NULL;
	int best_likeness = 0;

	vec_each(each, &binaries->all) {
		if (!(*each)->was_given)
			break;
		if (likeness(*each, mapping, is_program) > best_likeness) {
			best = *each;
			best_likeness = likeness(best, mapping, is_program);
		}
	}
	return best;
}

/* Without a build id, this is all that tells the profiled file from another at its path. */
static bool has_segment_of_this_size(const struct module *module, const struct mapping *mapping)
{
	uint64_t end = mapping->file_offset + (mapping->limit - mapping->start);

	vec_each(segment, &module->segments) {
		for (uint64_t page = 4096; segment->executable && page <= 65536; page *= 4) {
			if (roundup(segment->file_offset + segment->size, page) == end &&
			    mapping->file_offset <= segment->file_offset)
				return true;
		}
	}
	return false;
}

static bool check_same_build(const struct binary *binary, const struct mapping *mapping,
			     struct error *err)
{
	const char *build_id = binary->module->build_id;

	if (mapping && *mapping->build_id && (*build_id || !binary->was_given))
		return !strcasecmp(mapping->build_id, build_id) ||
		       error_set(err, "%s is another build (its build id is %s, not %s)",
				 binary->path, *build_id ? build_id : "missing", mapping->build_id);
	return binary->was_given || !mapping || has_segment_of_this_size(binary->module, mapping) ||
	       error_set(err, "the file at that path looks like another build, as its code has "
			      "another size");
}

static bool open_symbols(struct binaries *binaries, struct binary *binary, struct error *err)
{
	AUTO_FREE char *absolute = realpath(binary->path, NULL);
	struct symbolizer_source source = { binary->module->fd, absolute ?: binary->path, -1, 0 };

	if (binary->symbolizer)
		return true;
	vec_each(each, &binaries->all) {
		if ((*each)->symbolizer)
			source.memory_in_use += symbolizer_size_bytes((*each)->symbolizer);
	}
	binary->symbolizer = symbolizer_open(&binaries->search, &source, err);
	return binary->symbolizer;
}

struct binary *binaries_find(struct binaries *binaries, const struct mapping *mapping,
			     bool is_program, bool only_given, struct error *err)
{
	struct binary *binary = given_for(binaries, mapping, is_program);

	if (!binary && (only_given || !mapping || !*mapping->path || *mapping->path == '[')) {
		error_set(err, "the profile names no file for them%s",
			  is_program ? ". Name the profiled program with --binary" : "");
		return NULL;
	}
	binary = binary ?: binary_at(binaries, mapping->path);
	binary->was_used = true;
	if (!binary->module)
		error_set(err, "the binary is missing (%s)", binary->problem);
	else if (check_same_build(binary, mapping, err) && open_symbols(binaries, binary, err))
		return binary;
	error_advise(err, "Name the profiled file with --binary");
	return NULL;
}

bool binary_elf_pc(const struct binary *binary, const struct location *location,
		   uint64_t *elf_pc_out)
{
	const struct mapping *mapping = location->mapping;

	if (mapping && mapping->start)
		return symbolizer_elf_pc(binary->symbolizer,
					 location->address - mapping->start + mapping->file_offset,
					 elf_pc_out);

	/* Without a load address, only a program that is not position-independent can be named. */
	*elf_pc_out = location->address;
	vec_each(segment, &binary->module->segments) {
		if (segment->executable && location->address - segment->elf_address < segment->size)
			return true;
	}
	return false;
}
