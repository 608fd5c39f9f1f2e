#include "unwind/namer.h"

#include "base/clock.h"
#include "base/text.h"
#include "unwind/runtimes/frame_names.h"
#include "unwind/symbols/debuginfod.h"
#include "unwind/symbols/jit_maps.h"
#include "unwind/symbols/symbolizer_cache.h"
#include "unwind/symbols/unnamed.h"

enum {
	ADDRESSES_MAX = 1 << 18, /* In each of the two caches, which are emptied when full. */
	CATALOG_MAX_BYTES = 48 << 20,
	CATALOG_SMALL_BYTES = 1 << 20, /* Above it, ended processes may fill half at most. */
};

struct namer {
	struct catalog catalog;
	const struct location *truncated; /* NULL until it is needed. */
	struct map locations_by_pid;	  /* How many each live process has added to the catalog. */
	size_t ended_locations;

	/* Locations by region and pc; for generated code, by the perf map's version too. */
	struct map by_pc;
	/* Locations by module and elf_pc: another process that maps the module copies the lines. */
	struct map by_elf_pc;

	struct frame_names frame_names;
	bool shows_plumbing;

	struct debug_search search;
	unsigned late_arrivals;
	struct symbolizer_cache symbolizers;
	struct jit_maps jit_maps;
	struct unnamed unnamed;
	line_list lines; /* Scratch. */
};

struct namer *namer_create(const struct unwind_options *options, struct notes *notes)
{
	struct namer *namer = xcalloc(1, sizeof(*namer));

	namer->search = (struct debug_search){
		.directories = options->debug_dirs,
		.directory_count = options->debug_dir_count,
		.no_lines = options->no_lines,
		.debuginfod = options->debuginfod ? debuginfod_create(notes) : NULL,
		.notes = notes,
	};
	namer->symbolizers.search = &namer->search;
	namer->jit_maps.notes = notes;
	namer->shows_plumbing = options->frames == FRAMES_ALL;
	return namer;
}

static void forget_addresses(struct namer *namer)
{
	map_deinit(&namer->by_pc);
	map_deinit(&namer->by_elf_pc);
	frame_names_deinit(&namer->frame_names);
}

void namer_destroy(struct namer *namer)
{
	if (!namer)
		return;
	forget_addresses(namer);
	symbolizer_cache_deinit(&namer->symbolizers);
	debuginfod_destroy(namer->search.debuginfod);
	jit_maps_deinit(&namer->jit_maps);
	unnamed_deinit(&namer->unnamed);
	vec_deinit(&namer->lines);
	map_deinit(&namer->locations_by_pid);
	catalog_deinit(&namer->catalog);
	free(namer);
}

static void remember(struct map *cache, uint64_t key, const struct location *location)
{
	if (cache->count >= ADDRESSES_MAX)
		map_clear(cache);
	map_put_pointer(cache, key, location);
}

static const struct mapping *mapping_of(struct namer *namer, const struct region *region)
{
	struct mapping mapping = { .start = region->start,
				   .limit = region->limit,
				   .file_offset = region->file_offset,
				   .path = region->path,
				   .build_id = region->module ? region->module->build_id : NULL };

	return catalog_mapping(&namer->catalog, &mapping);
}

static const struct location *locate(struct namer *namer, const struct raw_frame *frame,
				     const struct line *lines, size_t line_count)
{
	return catalog_location(&namer->catalog, mapping_of(namer, frame->region), frame->address,
				lines, line_count);
}

static const struct location *symbolize(struct namer *namer, const struct raw_frame *frame,
					uint64_t elf_pc, int root_fd)
{
	const struct region *region = frame->region;
	struct symbolizer *symbolizer = symbolizer_cache_get(&namer->symbolizers, region, root_fd);
	uint64_t start;

	if (!symbolizer) {
		if (!module_function_start(region->module, elf_pc, &start))
			start = elf_pc;

		struct line line = { function_at_offset(&namer->catalog, region->path, start), 0 };

		return locate(namer, frame, &line, 1);
	}
	if (!symbolizer_name(symbolizer, elf_pc, region->module, &namer->catalog, &namer->lines) &&
	    symbolizer_is_stripped(symbolizer) && (!frame->is_plumbing || namer->shows_plumbing))
		unnamed_add(&namer->unnamed, region->path);
	return locate(namer, frame, namer->lines.items, namer->lines.count);
}

static const struct location *name_in_module(struct namer *namer, const struct raw_frame *frame,
					     int root_fd)
{
	uint64_t elf_pc = frame->address - frame->region->bias;
	uint64_t key = hash_combine(symbolizer_cache_key(frame->region), elf_pc);
	const struct location *location = map_get_pointer(&namer->by_elf_pc, key);

	if (location)
		return locate(namer, frame, location->lines, location->line_count);
	location = symbolize(namer, frame, elf_pc, root_fd);
	remember(&namer->by_elf_pc, key, location);
	return location;
}

/* JIT compilers also map shared memory, to keep a writable view apart from the executable one. */
static bool is_generated(const struct region *region)
{
	static const char *const prefixes[] = { "[anon", "[heap]", "[stack",
						"/memfd:", "/dev/zero" };

	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++) {
		if (text_starts_with(region->path, prefixes[i]))
			return true;
	}
	return !*region->path;
}

/* Generated code, or a file that is not ELF or could not be had. */
static const struct location *
name_outside_modules(struct namer *namer, const struct raw_frame *frame, const struct perf_map *map)
{
	const struct region *region = frame->region;
	struct function function = { .name = perf_map_find(map, frame->address) };
	struct line line = { 0 };

	if (!function.name && is_generated(region)) {
		function.name = FRAME_GENERATED;
		namer->unnamed.generated_code = true;
	}
	if (function.name)
		line.function = catalog_function(&namer->catalog, &function);
	else
		line.function =
			function_at_offset(&namer->catalog, region->path,
					   frame->address - region->start + region->file_offset);
	return locate(namer, frame, &line, 1);
}

/* `jit` is read when the stack's first frame needs it. */
static const struct location *name_frame(struct namer *namer, const struct layout *layout,
					 const struct raw_frame *frame, struct jit_names *jit)
{
	const struct region *region = frame->region;
	uint64_t key = hash_combine(hash_u64(region->serial), frame->address);

	if (!region->module) {
		if (!jit->map)
			*jit = jit_maps_refresh(&namer->jit_maps, layout);
		key = hash_combine(key, jit->version);
	}

	const struct location *location = map_get_pointer(&namer->by_pc, key);

	if (!location) {
		location = region->module ? name_in_module(namer, frame, layout->root_fd)
					  : name_outside_modules(namer, frame, jit->map);
		remember(&namer->by_pc, key, location);
	}
	return location;
}

static void use_late_downloads(struct namer *namer)
{
	unsigned arrivals = debuginfod_late_arrivals(namer->search.debuginfod);

	if (arrivals == namer->late_arrivals)
		return;
	namer->late_arrivals = arrivals;
	symbolizer_cache_drop_awaiting_download(&namer->symbolizers);
	forget_addresses(namer);
}

static void name_frames(struct namer *namer, const struct raw_stack *stack, frame_list *frames)
{
	struct jit_names jit = { 0 };

	for (size_t i = 0; i < stack->frames.count; i++) {
		const struct raw_frame *frame = &stack->frames.items[i];
		const struct location *location =
			frame->is_named ? frame_names_locate(&namer->frame_names, &namer->catalog,
							     stack, &i)
					: name_frame(namer, stack->layout, frame, &jit);

		if (namer->shows_plumbing ||
		    !frame_names_hides(&namer->frame_names, frame, location))
			vec_push(frames, location);
	}
}

static void count_locations(struct namer *namer, pid_t pid, size_t added)
{
	map_put(&namer->locations_by_pid, pid, map_get(&namer->locations_by_pid, pid) + added);
}

void namer_name(struct namer *namer, const struct raw_stack *stack, frame_list *frames)
{
	size_t before = frames->count, known = namer->catalog.locations.count;

	use_late_downloads(namer);
	name_frames(namer, stack, frames);
	if (stack->layout && namer->catalog.locations.count > known)
		count_locations(namer, stack->layout->pid, namer->catalog.locations.count - known);
	if (stack->end == WALK_COMPLETE && frames->count > before)
		return;
	if (!namer->truncated)
		namer->truncated = catalog_named(&namer->catalog, FRAME_TRUNCATED, NULL);
	vec_push(frames, namer->truncated);
}

bool namer_is_urgent(const struct raw_stack *stack)
{
	vec_each(frame, &stack->frames) {
		if (!frame->is_named && !frame->region->module)
			return true;
	}
	return false;
}

const struct mapping *namer_main_mapping(struct namer *namer, const struct raw_stack *stack)
{
	if (!stack->layout || !stack->layout->executable)
		return NULL;
	return mapping_of(namer, stack->layout->executable);
}

struct catalog *namer_catalog(struct namer *namer)
{
	return &namer->catalog;
}

void namer_end_process(struct namer *namer, pid_t pid)
{
	namer->ended_locations += map_get(&namer->locations_by_pid, pid);
	map_remove(&namer->locations_by_pid, pid);
}

bool namer_trim(struct namer *namer)
{
	symbolizer_cache_drop_idle(&namer->symbolizers, clock_now_ns());
	jit_maps_drop_idle(&namer->jit_maps, clock_now_ns());

	bool is_stale = namer->ended_locations > namer->catalog.locations.count / 2;

	if (catalog_size_bytes(&namer->catalog) <
	    (is_stale ? CATALOG_SMALL_BYTES : CATALOG_MAX_BYTES))
		return false;
	map_deinit(&namer->locations_by_pid);
	namer->ended_locations = 0;
	forget_addresses(namer);
	catalog_deinit(&namer->catalog);
	namer->truncated = NULL;
	return true;
}

void namer_interrupt(struct namer *namer)
{
	debuginfod_interrupt(namer->search.debuginfod);
}

void namer_conclude(struct namer *namer)
{
	debuginfod_conclude(namer->search.debuginfod);
}

void namer_describe_unnamed(struct namer *namer, struct notes *notes)
{
	unnamed_report(&namer->unnamed, namer->search.debuginfod, notes);
}
