#include "unwind/calls.h"

#include "unwind/cfi.h"
#include "unwind/code/reader.h"

enum {
	MAX_TAIL_CALLS = 4,
	MAX_INSTRUCTIONS = 50000,
	MAX_STUB_INSTRUCTIONS = 2, /* A PLT entry may start with a landing pad. */
	MAX_STUBS = 4,
	FIXED_INSTRUCTION_BYTES = 4, /* On aarch64, which alone has a link register. */
};

/* A search for the ways from a call's target to one function. */
struct pursuit {
	struct walk *walk;
	struct code_range goal; /* In the process's addresses. */
	struct map seen;
	size_t instructions;
};

static const struct region *module_region(const struct walk *walk, uint64_t address)
{
	const struct region *region = layout_find(walk->layout, address);

	return region && region->module ? region : NULL;
}

/* Where a call or jump goes, in the process's addresses; 0 if unknown. */
static uint64_t destination(const struct walk *walk, const struct region *region,
			    const struct instruction *instruction)
{
	uint64_t value = 0;

	if (instruction->target)
		return instruction->target + region->bias;
	if (!instruction->slot || !walk->live ||
	    !memory_read(walk->live, instruction->slot + region->bias, &value,
			 region->module->arch->word_bytes))
		return 0;
	return value;
}

/* Whether the code at `address` does nothing but jump on, as a PLT entry does. */
static bool read_stub(const struct region *region, uint64_t address, struct instruction *jump_out)
{
	struct code_reader reader = { .module = region->module };

	for (int i = 0; i < MAX_STUB_INSTRUCTIONS; i++, address += jump_out->size) {
		if (!code_read(&reader, address - region->bias, jump_out))
			return false;
		if (jump_out->flow != FLOW_NEXT)
			return jump_out->flow == FLOW_JUMP && !jump_out->target;
	}
	return false;
}

static enum link pursue(struct pursuit *pursuit, uint64_t address, int jumps_left);

static enum link pursue_exits(struct pursuit *pursuit, const struct region *region,
			      struct code_range function, int jumps_left)
{
	struct code_reader reader = { .module = region->module };
	struct instruction instruction = { .flow = FLOW_NEXT };
	enum link best = LINK_NONE, link;

	for (uint64_t at = function.start; at < function.limit && best != LINK_CERTAIN;
	     at += instruction.size) {
		if (++pursuit->instructions > MAX_INSTRUCTIONS ||
		    !code_read(&reader, at, &instruction))
			return LINK_POSSIBLE;
		if ((instruction.flow != FLOW_JUMP && instruction.flow != FLOW_BRANCH) ||
		    (instruction.target >= function.start && instruction.target < function.limit))
			continue;
		link = pursue(pursuit, destination(pursuit->walk, region, &instruction),
			      jumps_left);
		best = MAX(best, link);
	}
	/* Assembly code may run on into the next function. */
	if (instruction.flow == FLOW_NEXT &&
	    pursuit->goal.start - region->bias - function.limit < 64)
		return MAX(best, LINK_POSSIBLE);
	return best;
}

static enum link pursue(struct pursuit *pursuit, uint64_t address, int jumps_left)
{
	const struct region *region = module_region(pursuit->walk, address);
	struct code_range function;
	struct instruction jump;

	if (address >= pursuit->goal.start && address < pursuit->goal.limit)
		return LINK_CERTAIN;
	if (!region || !jumps_left)
		return LINK_POSSIBLE;
	if (read_stub(region, address, &jump))
		return pursue(pursuit, destination(pursuit->walk, region, &jump), jumps_left - 1);
	if (!cfi_function(region->module->cfi, address - region->bias, &function))
		return LINK_POSSIBLE;
	if (map_get(&pursuit->seen, function.start + region->bias))
		return LINK_NONE;
	map_put(&pursuit->seen, function.start + region->bias, true);
	return pursue_exits(pursuit, region, function, jumps_left - 1);
}

static bool find_goal(const struct raw_frame *callee, struct code_range *goal_out)
{
	const struct region *region = callee->region;

	if (!region->module ||
	    !cfi_function(region->module->cfi, callee->address - region->bias, goal_out))
		return false;
	goal_out->start += region->bias;
	goal_out->limit += region->bias;
	return true;
}

static enum link link_from(struct walk *walk, uint64_t address, struct code_range goal)
{
	struct pursuit pursuit = { .walk = walk, .goal = goal };
	enum link link = pursue(&pursuit, address, MAX_TAIL_CALLS);

	map_deinit(&pursuit.seen);
	return link;
}

static enum link find_link(struct walk *walk, const struct region *region, uint64_t return_address,
			   const struct raw_frame *callee)
{
	struct instruction call;
	struct code_range goal;

	if (row_cache_get(&walk->walker->rows, region, return_address, true)->flags &
	    ROW_TRAMPOLINE)
		return LINK_POSSIBLE;
	if (!code_read_call_before(region->module, return_address - region->bias, &call))
		return LINK_NONE;
	if (!callee || !find_goal(callee, &goal))
		return LINK_POSSIBLE;

	enum link link = link_from(walk, destination(walk, region, &call), goal);

	/* Unlike a PLT's slot, a variable may have pointed elsewhere at the time. */
	return call.slot && link == LINK_NONE ? LINK_POSSIBLE : link;
}

enum link calls_link(struct walk *walk, uint64_t return_address, const struct raw_frame *callee)
{
	const struct region *region = walk_find_region(walk, return_address, true);

	if (!region || !region->module)
		return region ? LINK_POSSIBLE : LINK_NONE;

	uint64_t key = hash_combine(hash_u64(region->serial), return_address);

	if (callee)
		key = hash_combine(hash_combine(key, callee->region->serial), callee->address);

	enum link link = map_get(&walk->walker->links, key);

	if (!link) {
		link = find_link(walk, region, return_address, callee);
		map_put(&walk->walker->links, key, link);
	}
	return link;
}

bool calls_is_return_address(struct walk *walk, uint64_t address)
{
	return calls_link(walk, address, NULL) != LINK_NONE;
}

static void add_sites(struct walk *walk, const struct region *region, struct code_range goal)
{
	struct code_reader reader = { .module = region->module };
	struct instruction call;
	struct map links = { 0 }; /* By target. */

	for (uint64_t at = region->start; at < region->limit; at += FIXED_INSTRUCTION_BYTES) {
		if (!code_read(&reader, at - region->bias, &call) || call.flow != FLOW_CALL ||
		    !call.target)
			continue;
		if (!map_get(&links, call.target))
			map_put(&links, call.target,
				link_from(walk, call.target + region->bias, goal));
		if (map_get(&links, call.target) == LINK_CERTAIN)
			vec_push(&walk->walker->sites, at + call.size);
	}
	map_deinit(&links);
}

size_t calls_find_sites(struct walk *walk, const struct region *region,
			const struct raw_frame *callee)
{
	struct walker *walker = walk->walker;
	struct code_range goal = { 0 };
	bool has_goal = find_goal(callee, &goal);
	uint64_t key = hash_combine(hash_combine(hash_u64(region->serial), callee->region->serial),
				    goal.start);

	if (!map_get(&walker->site_lists, key)) {
		map_put(&walker->site_lists, key, walker->sites.count + 1);
		if (has_goal && region->module)
			add_sites(walk, region, goal);
		vec_push(&walker->sites, 0);
	}
	return map_get(&walker->site_lists, key) - 1;
}

uint64_t calls_callee(struct walk *walk, uint64_t return_address)
{
	const struct region *region = module_region(walk, return_address - 1);
	struct instruction transfer;

	if (!region ||
	    !code_read_call_before(region->module, return_address - region->bias, &transfer))
		return 0;
	for (int i = 0; i < MAX_STUBS; i++) {
		uint64_t address = destination(walk, region, &transfer);

		region = module_region(walk, address);
		if (!region || !read_stub(region, address, &transfer))
			return region ? address : 0;
	}
	return 0;
}
