#include "unwind/runtimes/dotnet/sites.h"

#define UNNAMED "[unnamed method]"

enum {
	MAX_ARENA_BYTES = 6 << 20
};

void clr_sites_init(struct clr_sites *sites, struct clr clr, struct live_memory *live)
{
	*sites = (struct clr_sites){ .clr = clr };
	clr_collectible_init(&sites->collectible, &clr, &live->memory);
	prefetch_begin(&sites->images, live);
	sites->code.images = &sites->images.memory;
}

static void forget(struct clr_sites *sites)
{
	map_deinit(&sites->by_pc);
	map_deinit(&sites->names);
	arena_deinit(&sites->arena);
}

void clr_sites_deinit(struct clr_sites *sites)
{
	forget(sites);
	prefetch_deinit(&sites->images);
	clr_collectible_deinit(&sites->collectible);
}

void clr_sites_trim(struct clr_sites *sites)
{
	if (sites->arena.size_bytes > MAX_ARENA_BYTES)
		forget(sites);
}

static struct clr_site unnamed_site(const struct clr_code *code)
{
	return (struct clr_site){ UNNAMED, NULL, code->start, code->is_handler, code->rule };
}

static bool name_site(struct clr_sites *sites, struct memory *memory,
		      const struct clr_method *method, struct clr_site *site)
{
	uint64_t key = clr_method_key(method);
	const char *name = map_get_pointer(&sites->names, key);

	if (!name) {
		AUTO(buffer_deinit) struct buffer texts = { 0 };

		if (!clr_method_name(method, memory, &texts))
			return false;
		name = arena_copy(&sites->arena, texts.bytes, texts.size);
		map_put_pointer(&sites->names, key, name);
	}
	site->name = name;
	site->file = name + strlen(name) + 1;
	return true;
}

static void name_lasting(struct clr_sites *sites, struct memory *memory,
			 const struct clr_code *code, struct clr_site *site)
{
	struct memory *images = &sites->images.memory;

	if (clr_method_identify(&sites->clr, memory, images, code->descriptor, &sites->last))
		name_site(sites, images, &sites->last, site);
}

static const struct clr_sighting *find_sighting(const struct runtime_walk *walk, uint64_t pc)
{
	const struct clr_sighting *sightings = walk->captured;

	for (size_t i = 0; i < walk->captured_size / sizeof(*sightings); i++) {
		if (sightings[i].pc == pc)
			return &sightings[i];
	}
	return NULL;
}

static bool is_still_asleep_in(const struct runtime_walk *walk, const struct position *position)
{
	uint64_t pc, slot = position_sp(position, &arch_x86_64) - sizeof(pc);

	return walk->snapshot->asleep && memory_read_u64(&walk->process->live.memory, slot, &pc) &&
	       pc == position->registers.pc;
}

/* The capture did not see this code, so another method may have taken its place since. */
static void name_unseen(struct clr_sites *sites, const struct runtime_walk *walk,
			const struct position *position, const struct clr_code *code,
			struct clr_site *site)
{
	struct memory *memory = &walk->process->live.memory;
	struct clr_method method = { 0 };

	clr_collectible_watch(&sites->collectible, &code->range);
	if (walk->snapshot->asleep &&
	    clr_method_identify(&sites->clr, memory, memory, code->descriptor, &method) &&
	    name_site(sites, memory, &method, site) && !is_still_asleep_in(walk, position))
		*site = unnamed_site(code);
}

enum clr_code_kind clr_sites_find(struct clr_sites *sites, const struct runtime_walk *walk,
				  const struct position *position, struct clr_site *site_out)
{
	struct memory *memory = &walk->process->live.memory;
	uint64_t pc = position->registers.pc;
	const struct clr_sighting *sighting = find_sighting(walk, pc);
	const struct clr_site *cached = map_get_pointer(&sites->by_pc, pc);
	struct clr_code code;

	if (sighting) {
		*site_out = unnamed_site(&sighting->code);
		name_site(sites, memory, &sighting->method, site_out);
		return CODE_METHOD;
	}
	if (cached) {
		*site_out = *cached;
		return CODE_METHOD;
	}

	enum clr_code_kind kind = clr_code_find(&sites->clr, memory, &sites->code, pc, &code);

	if (kind != CODE_METHOD)
		return kind;
	*site_out = unnamed_site(&code);
	if (code.range.flags & RANGE_COLLECTIBLE) {
		name_unseen(sites, walk, position, &code, site_out);
	} else {
		name_lasting(sites, memory, &code, site_out);
		map_put_pointer(&sites->by_pc, pc,
				arena_copy(&sites->arena, site_out, sizeof(*site_out)));
	}
	return kind;
}
