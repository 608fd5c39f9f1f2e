#include "unwind/layout.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/hash.h"
#include "unwind/pool.h"
#include "unwind/runtimes/runtime.h"

struct layout *layout_create(struct pool *pool, const struct image *image)
{
	struct layout *layout = xmalloc(sizeof(*layout));

	*layout = (struct layout){ .root_fd = -1, .image = *image, .pool = pool, .references = 1 };
	return layout;
}

struct layout *layout_hold(struct layout *layout)
{
	layout->references++;
	return layout;
}

void layout_release(struct layout *layout)
{
	if (!layout || --layout->references)
		return;
	vec_each(region, &layout->regions) {
		if (region->module)
			pool_release_module(layout->pool, region->module);
	}
	pool_release_root(layout->pool, layout->root_fd);
	vec_deinit(&layout->regions);
	arena_deinit(&layout->paths);
	free(layout);
}

struct region *layout_find(const struct layout *layout, uint64_t address)
{
	for (size_t low = 0, high = layout->regions.count; low < high;) {
		struct region *region = &layout->regions.items[(low + high) / 2];

		if (address < region->start)
			high = (low + high) / 2;
		else if (address >= region->limit)
			low = (low + high) / 2 + 1;
		else
			return region;
	}
	return NULL;
}

enum presence module_presence(const struct module *module, uint64_t bias, struct memory *memory)
{
	const struct fingerprint *print = &module->fingerprint;
	uint8_t bytes[FINGERPRINT_MAX_BYTES];

	if (!print->size || !memory_read(memory, bias + print->elf_address, bytes, print->size))
		return PRESENCE_UNKNOWN;
	return hash_bytes(bytes, print->size) == print->hash ? PRESENCE_CONFIRMED
							     : PRESENCE_REFUTED;
}

/* Whether the right part of the file is mapped where `bias` puts the module's first segment. */
static bool head_is_mapped(const struct module *module, uint64_t bias, const maps_list *maps,
			   const struct maps_entry *entry)
{
	const struct segment *first = &module->segments.items[0];
	uint64_t address = bias + first->elf_address;
	size_t index = maps_search(maps, address);

	if (index == maps->count)
		return false;

	const struct maps_entry *head = &maps->items[index];

	return head->start <= address && (head == entry || maps_same_file(head, entry)) &&
	       head->file_offset + (address - head->start) == first->file_offset;
}

bool module_bias(const struct module *module, const maps_list *maps, const struct maps_entry *entry,
		 uint64_t *bias_out)
{
	int best = -1;

	/* Several segments can share a page of the file, each at an address of its own. */
	vec_each(segment, &module->segments) {
		if (segment->file_offset + segment->size <= entry->file_offset ||
		    segment->file_offset >= entry->file_offset + (entry->limit - entry->start))
			continue;

		uint64_t bias = entry->start - entry->file_offset + segment->file_offset -
				segment->elf_address;
		int score = 2 * segment->executable + head_is_mapped(module, bias, maps, entry);

		if (score > best) {
			best = score;
			*bias_out = bias;
		}
	}
	return best >= 0;
}

static const struct region *find_unchanged(const struct layout *earlier,
					   const struct region *region)
{
	const struct region *old = earlier ? layout_find(earlier, region->start) : NULL;

	if (!old || old->start != region->start || old->limit != region->limit ||
	    old->file_offset != region->file_offset || old->inode != region->inode ||
	    old->device != region->device)
		return NULL;
	return old;
}

static void add_region(struct layout *layout, const maps_list *maps, const struct maps_entry *entry,
		       const struct layout *earlier, struct module_finder *finder)
{
	struct region region = {
		.start = entry->start,
		.limit = entry->limit,
		.file_offset = entry->file_offset,
		.path = arena_copy(&layout->paths, entry->path, strlen(entry->path)),
		.device = entry->device,
		.inode = entry->inode,
	};
	const struct region *old = find_unchanged(earlier, &region);

	/* A library that was overwritten in place and loaded again has the same inode. */
	if (old && old->module && (old->is_permanent || module_is_intact(old->module)))
		region.module = pool_hold_module(layout->pool, old->module);
	else
		region.module = finder->find(finder, entry);
	if (region.module && !module_bias(region.module, maps, entry, &region.bias))
		pool_release_module(layout->pool, TAKE(region.module));
	region.is_verifiable = region.module && region.module->fingerprint.size &&
			       head_is_mapped(region.module, region.bias, maps, entry);
	if (old && old->module == region.module && old->bias == region.bias) {
		region.serial = old->serial;
		region.found_ns = old->found_ns;
		region.is_original = old->is_original;
	} else {
		region.serial = pool_serial(layout->pool);
		region.found_ns = clock_now_ns();
		region.is_original = !earlier;
	}
	vec_push(&layout->regions, region);
}

static bool is_named(const struct region *region, const char *name)
{
	return region->module &&
	       strcmp(region->module->soname ?: path_basename(region->path), name) == 0;
}

typedef VEC(const struct module *) module_list;

/* A library that is loaded twice has one copy that may go, and nothing tells which. */
static void pin_library(struct layout *layout, const char *name, module_list *pinned)
{
	const struct region *first = NULL;

	vec_each(region, &layout->regions) {
		if (!is_named(region, name))
			continue;
		if (region->is_permanent || (first && first->bias != region->bias))
			return;
		first = region;
	}
	if (!first)
		return;
	vec_each(region, &layout->regions)
		region->is_permanent |= is_named(region, name);
	vec_push(pinned, first->module);
}

/* Marks the program, its interpreter, the vDSO, what runtimes keep, and all that those need. */
static void mark_permanent(struct layout *layout)
{
	const struct region *main = layout_find(layout, layout->image.entry);
	module_list pinned = { 0 };

	vec_each(region, &layout->regions) {
		if (!region->module)
			continue;

		bool is_main = main && region->module == main->module && region->bias == main->bias;

		if (is_main && !layout->executable)
			layout->executable = region;
		region->is_program = is_main || (layout->image.interpreter_base &&
						 region->bias == layout->image.interpreter_base);
		region->is_permanent = region->is_program || strcmp(region->path, "[vdso]") == 0 ||
				       runtime_keeps_library(region->path);
		if (region->is_permanent)
			vec_push(&pinned, region->module);
	}
	for (size_t i = 0; i < pinned.count; i++) {
		const struct module *module = pinned.items[i];

		vec_each(name, &module->needed)
			pin_library(layout, path_basename(*name), &pinned);
	}
	vec_deinit(&pinned);
}

void layout_fill(struct layout *layout, const maps_list *maps, const struct layout *earlier,
		 struct module_finder *finder)
{
	if (earlier && earlier->image.key != layout->image.key)
		earlier = NULL;
	layout->image_serial = earlier ? earlier->image_serial : pool_serial(layout->pool);
	vec_each(entry, maps) {
		if (entry->executable)
			add_region(layout, maps, entry, earlier, finder);
	}
	mark_permanent(layout);
}
