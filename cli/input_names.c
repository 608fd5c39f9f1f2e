#include "cli/input_names.h"

#include <inttypes.h>

#include "base/file.h"
#include "base/text.h"
#include "cli/input_binaries.h"
#include "unwind/symbols/debuginfod.h"
#include "unwind/symbols/demangle.h"

/* Addresses that stayed without a name for one reason. */
struct gap {
	const char *explanation;
	int64_t addresses;
};

struct input_names {
	struct sink sink;
	struct sink *next;
	struct notes *notes;
	struct binaries binaries;
	bool has_given_binaries;
	struct demangler demangler;
	struct catalog catalog;
	struct map named; /* Locations, by the digest of what the current profile has. */
	uint64_t main_mapping_digest; /* 0 if the profile has none. */
	VEC(struct gap) gaps;
	struct map gap_numbers; /* By the explanation's hash. */
	line_list lines;
	frame_list frames;
};

static struct input_names *names_of(struct sink *sink)
{
	return CONTAINER_OF(sink, struct input_names, sink);
}

static void count_gap(struct input_names *names, const struct mapping *mapping, const char *reason)
{
	AUTO_FREE char *explanation = xasprintf("%s%s: %s", mapping && *mapping->path ? " in " : "",
						mapping ? mapping->path : "", reason);
	uint64_t key = hash_text(explanation);

	if (!map_get(&names->gap_numbers, key)) {
		vec_push(&names->gaps, { catalog_text(&names->catalog, explanation), 0 });
		map_put(&names->gap_numbers, key, names->gaps.count);
	}
	names->gaps.items[map_get(&names->gap_numbers, key) - 1].addresses++;
}

/* Fills names->lines; fails only if no binary holds the address. */
static bool look_up(struct input_names *names, const struct location *location, bool only_given,
		    struct error *err)
{
	const struct mapping *mapping = location->mapping;
	bool is_program = (mapping ? mapping->digest : 0) == names->main_mapping_digest;
	struct binary *binary =
		binaries_find(&names->binaries, mapping, is_program, only_given, err);
	uint64_t elf_pc;

	if (!binary)
		return false;
	if (!binary_elf_pc(binary, location, &elf_pc))
		return error_set(err, "they are outside the code of %s", binary->path);
	if (!symbolizer_name(binary->symbolizer, elf_pc, binary->module, &names->catalog,
			     &names->lines) &&
	    symbolizer_is_stripped(binary->symbolizer))
		count_gap(names, mapping,
			  "the binary is stripped. Install its debug symbols, or use --debug-dir");
	return true;
}

static const struct function *function_at_address(struct input_names *names,
						  const struct location *location)
{
	const struct mapping *mapping = location->mapping;

	if (mapping && *mapping->path)
		return function_at_offset(&names->catalog, mapping->path,
					  location->address - mapping->start +
						  mapping->file_offset);

	AUTO_FREE char *name = location->address ? xasprintf("0x%" PRIx64, location->address)
						 : xstrdup("[unknown]");

	return catalog_function(&names->catalog, &(struct function){ .name = name });
}

/* Keeps the lines that the profile gave, with names that can be read. */
static void copy_lines(struct input_names *names, const struct location *location)
{
	AUTO(buffer_deinit) struct buffer name = { 0 };

	names->lines.count = 0;
	for (size_t i = 0; i < location->line_count; i++) {
		struct function function = *location->lines[i].function;

		name.size = 0;
		if (!*function.name) {
			function.name = function_at_address(names, location)->name;
		} else if (!*function.system_name &&
			   demangle(&names->demangler, function.name, &name)) {
			function.system_name = function.name;
			function.name = buffer_text(&name);
		}
		vec_push(&names->lines, { catalog_function(&names->catalog, &function),
					  location->lines[i].number });
	}
}

/* A name such as `libfoo.so+0x1a40`, from a recording or conversion that lacked the symbols. */
static bool has_stand_in_name(const struct location *location)
{
	const char *name = location_name(location);
	const char *file = location->mapping ? path_basename(location->mapping->path) : "";

	return location->address && text_starts_with(name, file) &&
	       text_starts_with(name + strlen(file), *file ? "+0x" : "0x");
}

static const struct location *name_location(struct input_names *names,
					    const struct location *location)
{
	const struct mapping *mapping = location->mapping;
	bool is_unnamed = location->address && !*location_name(location);
	bool wants_name = is_unnamed || (names->has_given_binaries && has_stand_in_name(location));
	struct error err;

	if (!wants_name || !look_up(names, location, !is_unnamed, &err)) {
		if (is_unnamed)
			count_gap(names, mapping, err.text);
		copy_lines(names, location);
	}
	return catalog_location(&names->catalog,
				mapping ? catalog_mapping(&names->catalog, mapping) : NULL,
				location->address, names->lines.items, names->lines.count);
}

static bool names_begin(struct sink *sink, const struct profile_header *header, struct error *err)
{
	struct input_names *names = names_of(sink);

	names->main_mapping_digest = header->main_mapping ? header->main_mapping->digest : 0;
	map_clear(&names->named);
	return names->next->begin(names->next, header, err);
}

static bool names_sample(struct sink *sink, const struct sample *sample, struct error *err)
{
	struct input_names *names = names_of(sink);
	struct sample named = *sample;

	vec_reserve(&names->frames, sample->depth);
	for (size_t i = 0; i < sample->depth; i++) {
		const struct location *given = sample->frames[i];
		const struct location *location = map_get_pointer(&names->named, given->digest);

		if (!location) {
			location = name_location(names, given);
			map_put_pointer(&names->named, given->digest, location);
		}
		names->frames.items[i] = location;
	}
	named.frames = names->frames.items;
	return names->next->sample(names->next, &named, err);
}

static bool names_end(struct sink *sink, const struct profile_footer *footer, struct error *err)
{
	return names_of(sink)->next->end(names_of(sink)->next, footer, err);
}

static void names_destroy(struct sink *sink)
{
	struct input_names *names = names_of(sink);

	binaries_deinit(&names->binaries);
	catalog_deinit(&names->catalog);
	map_deinit(&names->named);
	vec_deinit(&names->gaps);
	map_deinit(&names->gap_numbers);
	vec_deinit(&names->lines);
	vec_deinit(&names->frames);
	free(names);
}

struct sink *input_names_create(const struct options *options, struct sink *next,
				struct notes *notes, struct error *err)
{
	struct input_names *names = xcalloc(1, sizeof(*names));

	names->sink = (struct sink){ names_begin, names_sample, NULL, names_end, names_destroy };
	names->next = next;
	names->notes = notes;
	names->has_given_binaries = options->binaries.count;
	if (binaries_init(&names->binaries, options, notes, err))
		return &names->sink;
	names_destroy(&names->sink);
	return NULL;
}

void input_names_conclude(struct sink *sink)
{
	struct input_names *names = names_of(sink);

	vec_each(gap, &names->gaps)
		notes_add(names->notes, "no name for %s address%s%s",
			  text_count(gap->addresses).text, gap->addresses == 1 ? "" : "es",
			  gap->explanation);
	vec_each(binary, &names->binaries.all) {
		if ((*binary)->was_given && !(*binary)->was_used)
			notes_add(
				names->notes,
				"--binary %s was not used: no address without a name belongs to it",
				(*binary)->path);
	}
	debuginfod_conclude(names->binaries.search.debuginfod);
}
