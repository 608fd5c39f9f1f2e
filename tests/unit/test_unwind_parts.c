#include <dwarf.h>

#include "base/random.h"
#include "tests/unit/unit.h"
#include "unwind/code/instruction.h"
#include "unwind/expression.h"
#include "unwind/stack_bounds.h"

#define KIB UINT64_C(1024)

TEST(maps_give_paths_as_they_were_and_never_overlap)
{
	char text[] = "1000-3000 r-xp 00002000 fe:01 7     /a b\\012c (deleted)\n"
		      "nonsense\n"
		      "5000-4000 r-xp 0 00:00 0\n"
		      "4000-8000 rw-p 0 00:00 0 \n"
		      "6000-9000 ---p 0 00:00 0";
	maps_list maps = { 0 };

	maps_parse(text, &maps);
	assert_true(maps.count == 2);
	assert_string_equal(maps.items[0].path, "/a b\nc");
	assert_true(maps.items[0].executable && maps.items[0].file_offset == 0x2000 &&
		    maps.items[0].inode == 7);
	assert_true(maps.items[1].start == 0x6000 && !maps.items[1].readable &&
		    !*maps.items[1].path);
	vec_deinit(&maps);
}

TEST(maps_with_random_damage_stay_in_order)
{
	static const char line[] = "1000-3000 r-xp 00002000 fe:01 7 /a\\012 (deleted)\n";
	struct random random = { 1 };

	for (int round = 0; round < 5000; round++) {
		char text[8 * (sizeof(line) - 1) + 1] = "";
		maps_list maps = { 0 };
		uint64_t end = 0;

		for (size_t i = 0; i < sizeof(text) - 1; i++)
			text[i] = line[(random_below(&random, 16) ? i : random_next(&random)) %
				       (sizeof(line) - 1)];
		maps_parse(text, &maps);
		vec_each(entry, &maps) {
			assert_true(end <= entry->start && entry->start < entry->limit);
			end = entry->limit;
		}
		vec_deinit(&maps);
	}
}

static struct stack_bounds bounds_of_a_process(void)
{
	char text[] = "1000000-41000000 rw-p 0 00:00 0 [heap]\n"
		      "50000000-50001000 ---p 0 00:00 0\n"
		      "50001000-50801000 rw-p 0 00:00 0\n"
		      "7ff00000-7ff21000 rw-p 0 00:00 0 [stack]\n";
	struct stack_bounds bounds = { 0 };
	maps_list maps = { 0 };

	maps_parse(text, &maps);
	areas_from_maps(&maps, &bounds.mapped);
	vec_deinit(&maps);
	return bounds;
}

static uint64_t bytes_to_copy(const struct stack_bounds *bounds, uint64_t sp)
{
	return stack_bounds_extent(bounds, sp, 0, false).limit - sp;
}

TEST(stacks_are_copied_to_the_end_of_their_mapping_until_a_walk_finds_the_root)
{
	AUTO(stack_bounds_deinit) struct stack_bounds bounds = bounds_of_a_process();

	assert_int_equal(bytes_to_copy(&bounds, 0x50002000), 0x7ff000);
	assert_int_equal(bytes_to_copy(&bounds, 0x7f800000), 0x721000);
	stack_bounds_learn(&bounds, 0x50700000, 0x50780000);
	assert_int_equal(bytes_to_copy(&bounds, 0x50770000), 0x10000 + KIB);
	/* A coroutine in one of its frames does not shorten it. */
	stack_bounds_learn(&bounds, 0x50710000, 0x50711000);
	assert_int_equal(bytes_to_copy(&bounds, 0x50700000), 0x80000 + KIB);
	stack_bounds_widen(&bounds, 0x50770000, 0x10000);
	assert_int_equal(bytes_to_copy(&bounds, 0x50770000), 0x91000);
}

TEST(stack_in_the_heap_gets_a_window_that_grows_only_when_it_must)
{
	AUTO(stack_bounds_deinit) struct stack_bounds bounds = bounds_of_a_process();

	assert_int_equal(bytes_to_copy(&bounds, 0x2000000), 128 * KIB);
	stack_bounds_learn(&bounds, 0x2000000, 0x2000400);
	assert_int_equal(bytes_to_copy(&bounds, 0x2000000), 2 * KIB);
	stack_bounds_widen(&bounds, 0x3000000, 128 * KIB);
	assert_int_equal(bytes_to_copy(&bounds, 0x3000000), 512 * KIB);
	assert_int_equal(bytes_to_copy(&bounds, 0x2000000), 2 * KIB);
}

TEST(stack_in_the_heap_that_has_no_root_is_copied_a_little_past_its_last_frame)
{
	AUTO(stack_bounds_deinit) struct stack_bounds bounds = bounds_of_a_process();

	stack_bounds_guess(&bounds, 0x2000000, 0x2000400);
	stack_bounds_guess(&bounds, 0x1fffc00, 0x2000400);
	assert_int_equal(bytes_to_copy(&bounds, 0x1fffc00), 11 * KIB);
	stack_bounds_guess(&bounds, 0x50002000, 0x50002400);
	assert_int_equal(bytes_to_copy(&bounds, 0x50002000), 0x7ff000);
}

TEST(stack_newer_than_the_maps_ends_at_the_thread_pointer_or_the_next_mapping)
{
	AUTO(stack_bounds_deinit) struct stack_bounds bounds = bounds_of_a_process();

	assert_int_equal(bytes_to_copy(&bounds, 0x4ff00000), 0x100000);
	assert_int_equal(stack_bounds_extent(&bounds, 0x4ff00000, 0x4ff02000, false).limit,
			 0x4ff02000);
}

static enum outcome evaluate(const Dwarf_Op *operations, size_t count, uint64_t pc,
			     uint64_t *value_out)
{
	struct snapshot snapshot = { .arch = &arch_x86_64, .registers.pc = pc };

	registers_set(&snapshot.registers, arch_x86_64.stack_pointer, 1000);
	return expression_evaluate(operations, count,
				   &(struct expression_context){ .snapshot = &snapshot,
								 .registers = &snapshot.registers },
				   value_out);
}

TEST(expression_of_a_plt_entry_allows_for_its_push)
{
	static const Dwarf_Op plt[] = {
		{ .atom = DW_OP_breg7, .number = 8 },
		{ .atom = DW_OP_breg16 },
		{ .atom = DW_OP_lit15 },
		{ .atom = DW_OP_and },
		{ .atom = DW_OP_lit11 },
		{ .atom = DW_OP_ge },
		{ .atom = DW_OP_lit3 },
		{ .atom = DW_OP_shl },
		{ .atom = DW_OP_plus },
	};
	uint64_t cfa;

	assert_true(!evaluate(plt, ARRAY_SIZE(plt), 0x1036, &cfa) && cfa == 1008);
	assert_true(!evaluate(plt, ARRAY_SIZE(plt), 0x103b, &cfa) && cfa == 1016);
}

TEST(expressions_say_why_they_fail)
{
	uint64_t value;

	assert_int_equal(evaluate(&(Dwarf_Op){ .atom = DW_OP_breg6 }, 1, 0, &value),
			 OUTCOME_UNKNOWN_REGISTER);
	assert_int_equal(evaluate((Dwarf_Op[]){ { .atom = DW_OP_lit1 }, { .atom = DW_OP_deref } },
				  2, 0, &value),
			 OUTCOME_UNREADABLE);
	assert_int_equal(evaluate(&(Dwarf_Op){ .atom = DW_OP_skip, .number = -3 }, 1, 0, &value),
			 OUTCOME_INVALID);
}

TEST(random_expressions_and_instructions_stay_in_bounds)
{
	struct random random = { 1 };
	int evaluated = 0, decoded = 0;

	for (int round = 0; round < 50000; round++) {
		Dwarf_Op operations[6] = { { .atom = DW_OP_const8s, .number = INT64_MIN },
					   { .atom = DW_OP_const8s, .number = -1 } };
		uint64_t code[] = { random_next(&random), random_next(&random) }, value;
		size_t size = random_below(&random, sizeof(code));
		struct instruction instruction;

		for (size_t i = 2; i < ARRAY_SIZE(operations); i++)
			operations[i] = (Dwarf_Op){ .atom = random_below(&random, DW_OP_lit3),
						    .number = random_below(&random, 8) - 4,
						    .offset = i };
		evaluated += !evaluate(operations, ARRAY_SIZE(operations), 0, &value);
		if (round % 3 ? x86_decode((uint8_t *)code, size, 0, round % 2, &instruction)
			      : aarch64_decode((uint8_t *)code, size, 0, &instruction)) {
			assert_in_range(instruction.size, 1, size);
			decoded++;
		}
	}
	assert_true(evaluated && decoded);
}
