#include "unwind/calls.h"

#include "unwind/cfi.h"
#include "unwind/code/reader.h"

enum {
	MAX_TAIL_CALLS = 4,
	MAX_INSTRUCTIONS = 50000,
	MAX_STUB_INSTRUCTIONS = 2, /* A PLT entry may start with a landing pad. */
	MAX_STUBS = 4,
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

static enum link find_link(struct walk *walk, const struct region *region, uint64_t return_address,
			   const struct raw_frame *callee)
{
	struct pursuit pursuit = { .walk = walk };
	struct instruction call;

	if (row_cache_get(&walk->walker->rows, region, return_address, true)->flags &
	    ROW_TRAMPOLINE)
		return LINK_POSSIBLE;
	if (!code_read_call_before(region->module, return_address - region->bias, &call))
		return LINK_NONE;
	if (!callee || !callee->region->module ||
	    !cfi_function(callee->region->module->cfi, callee->address - callee->region->bias,
			  &pursuit.goal))
		return LINK_POSSIBLE;
	pursuit.goal.start += callee->region->bias;
	pursuit.goal.limit += callee->region->bias;

	enum link link = pursue(&pursuit, destination(walk, region, &call), MAX_TAIL_CALLS);

	map_deinit(&pursuit.seen);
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
