#include "unwind/runtimes/dotnet/hijack.h"

#include "unwind/code/reader.h"

/* OnHijackTripThread has no symbol. It pushes rax, to make room, and then rbp, rbx and r15. */
#define TRAMPOLINE_START "\x50\x55\x53\x41\x57"

enum {
	MAX_REMEMBERED = 1 << 14,
	MAX_TRAMPOLINE_BYTES = 256,
	ELSEWHERE = 1,
	TOO_EARLY, /* The room for the return address is not filled yet. */
	FIRST_DEPTH,
};

static void remember(struct map *map, uint64_t key, uint64_t value)
{
	if (map->count == MAX_REMEMBERED)
		map_clear(map);
	map_put(map, key, value);
}

bool clr_follows_call(struct clr_hijacks *hijacks, const struct region *region, uint64_t pc)
{
	uint64_t key = hash_combine(hash_u64(region->serial), pc);
	struct instruction call;

	if (map_get(&hijacks->call_sites, key))
		return true;
	if (!code_read_call_before(region->module, pc - region->bias, &call))
		return false;
	remember(&hijacks->call_sites, key, true);
	return true;
}

/* From FIRST_DEPTH on, the result counts the words that are above the return address. */
static uint64_t measure_depth(struct module *module, uint64_t elf_pc)
{
	struct code_reader reader = { .module = module };
	char first[sizeof(TRAMPOLINE_START) - 1];
	struct instruction instruction;
	bool has_called = false;
	int64_t pushed = 0;
	uint64_t at;

	if (!module_function_start(module, elf_pc, &at) || elf_pc - at > MAX_TRAMPOLINE_BYTES ||
	    module_read(module, at, first, sizeof(first)) != sizeof(first) ||
	    memcmp(first, TRAMPOLINE_START, sizeof(first)) != 0)
		return ELSEWHERE;
	for (; at < elf_pc && code_read(&reader, at, &instruction); at += instruction.size) {
		pushed -= instruction.sp_change;
		has_called |= instruction.flow == FLOW_CALL;
	}
	if (!has_called || pushed < 8 || pushed > MAX_TRAMPOLINE_BYTES)
		return TOO_EARLY;
	return FIRST_DEPTH + pushed / 8 - 1;
}

bool clr_trampoline_rule(struct clr_hijacks *hijacks, const struct region *region, uint64_t pc,
			 struct clr_rule *rule_out)
{
	uint64_t key = hash_combine(hash_u64(region->serial), pc);
	uint64_t depth = map_get(&hijacks->depths, key);

	if (!depth) {
		depth = measure_depth(region->module, pc - region->bias);
		remember(&hijacks->depths, key, depth);
	}
	*rule_out = depth < FIRST_DEPTH ? (struct clr_rule){ 0 }
					: clr_rule_frameless((int)(depth - FIRST_DEPTH));
	return depth != ELSEWHERE;
}

void clr_hijacks_deinit(struct clr_hijacks *hijacks)
{
	map_deinit(&hijacks->call_sites);
	map_deinit(&hijacks->depths);
}
