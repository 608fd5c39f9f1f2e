/* The parts of .NET support that need no runtime: metadata, unwind records and epilogs. */
#include <fcntl.h>

#include "base/file.h"
#include "base/random.h"
#include "tests/unit/bytes_memory.h"
#include "tests/unit/unit.h"
#include "unwind/runtimes/dotnet/metadata.h"
#include "unwind/runtimes/dotnet/records.h"

/*
 * Compiled from:
 *   namespace Shop.Orders { class Cart { Total; class Line<T> { static class Tax { Rate } } } }
 *   static class Loose { Run }
 */
#define ASSEMBLY "tests/fuzz/seeds/assembly/Small.dll"
#define ALL_NAMES                                                                                \
	"Loose.Run Shop.Orders.Cart.Total Shop.Orders.Cart..ctor Shop.Orders.Cart.Line`1..ctor " \
	"Shop.Orders.Cart.Line`1.Tax.Rate "

#define FROM_RECORD(bytes, offset) clr_rule_from_record(bytes, sizeof(bytes) - 1, offset)
#define FROM_EPILOG(bytes)                                     \
	clr_rule_from_epilog(bytes, sizeof(bytes) - 1, 0x1080, \
			     (struct clr_function){ 0x1000, 0x10c0 })

enum {
	RBX = 3,
	RBP = 6,
	RSP = 7,
	R15 = 15,
	MAX_NAME_BYTES = 33 * CLR_TEXT_BYTES,
};

static struct buffer read_assembly(void)
{
	struct buffer file = { 0 };

	assert_true(file_read_at(AT_FDCWD, ASSEMBLY, 1 << 20, &file));
	return file;
}

/* The image is the first `size` bytes, but the rest can be read too. */
static char *list_names(const struct buffer *file, size_t size)
{
	struct bytes_memory source = bytes_memory_at(0x4000, file->bytes, file->size);
	AUTO(buffer_deinit) struct buffer name = { 0 };
	struct buffer names = { 0 };
	struct clr_metadata metadata;

	if (!clr_metadata_open(&metadata, &source.memory,
			       (struct clr_image){ 0x4000, size, false }))
		return NULL;
	for (uint32_t row = 0; row < 10; row++, name.size = 0) {
		if (clr_metadata_add_method(&metadata, row, &name))
			buffer_printf(&names, "%s ", buffer_text(&name));
		assert_true(name.size <= MAX_NAME_BYTES);
	}
	return buffer_take(&names);
}

TEST(methods_are_named_with_namespace_and_outer_types)
{
	AUTO(buffer_deinit) struct buffer file = read_assembly();
	AUTO_FREE char *names = list_names(&file, file.size);

	assert_string_equal(names, ALL_NAMES);
}

TEST(a_cut_assembly_gives_every_name_or_none)
{
	AUTO(buffer_deinit) struct buffer file = read_assembly();
	size_t tables = (char *)memmem(file.bytes, file.size, "#Strings", 8) - file.bytes;

	for (size_t size = 0; size < file.size; size++) {
		AUTO_FREE char *names = list_names(&file, size);

		assert_true(!names || (size > tables && strcmp(names, ALL_NAMES) == 0));
	}
}

TEST(a_damaged_assembly_is_refused_or_gives_bounded_names)
{
	AUTO(buffer_deinit) struct buffer file = read_assembly();
	struct random random = { 10 };
	int refused = 0;

	for (int i = 0; i < 3000; i++) {
		struct buffer copy = { xmemdup(file.bytes, file.size), file.size, file.size };

		for (int j = 0; j < 8; j++)
			copy.bytes[random_below(&random, copy.size)] = (char)random_next(&random);

		AUTO_FREE char *names = list_names(&copy, copy.size);

		refused += !names;
		buffer_deinit(&copy);
	}
	assert_in_range(refused, 100, 2900);
}

static void assert_rule(struct clr_rule rule, unsigned base, int return_address, unsigned saved)
{
	assert_true(rule.is_known);
	assert_int_equal(rule.base, base);
	assert_int_equal(rule.return_address, return_address);
	assert_int_equal(rule.saved_mask, saved);
}

/* push rbp; push r15; sub rsp, 0x28; lea rbp, [rsp + 0x30] */
#define PROLOG             \
	"\x01\x0c\x04\x35" \
	"\x0c\x03"         \
	"\x07\x42"         \
	"\x03\xf0"         \
	"\x01\x50"

TEST(a_prolog_is_undone_as_far_as_it_has_come)
{
	assert_rule(FROM_RECORD(PROLOG, 0), RSP, 0, 0);
	assert_rule(FROM_RECORD(PROLOG, 1), RSP, 8, 1 << RBP);
	assert_rule(FROM_RECORD(PROLOG, 3), RSP, 16, 1 << RBP | 1 << R15);
	assert_rule(FROM_RECORD(PROLOG, 7), RSP, 0x38, 1 << RBP | 1 << R15);
	assert_rule(FROM_RECORD(PROLOG, 500), RBP, 8, 1 << RBP | 1 << R15);
	assert_int_equal(FROM_RECORD(PROLOG, 500).saved[R15], -8);
	assert_int_equal(FROM_RECORD(PROLOG, 500).saved[RBP], 0);
}

TEST(large_frames_take_further_slots)
{
	assert_rule(FROM_RECORD("\x01\x08\x02\x00\x08\x01\x00\x10", 8), RSP, 0x8000, 0);
	assert_rule(FROM_RECORD("\x01\x08\x03\x00\x08\x11\x08\x00\x10\x00", 8), RSP, 0x100008, 0);
	assert_rule(FROM_RECORD("\x01\x08\x03\xf5\x08\x0b\x20\x00\x00\x00", 8), RBP, -0x200, 0);
	assert_int_equal(FROM_RECORD("\x01\x08\x02\x00\x08\x34\x02\x00", 8).saved[RBX], 16);
}

TEST(a_record_that_is_not_understood_gives_no_rule)
{
	assert_false(FROM_RECORD("\x02\x00\x00\x00", 0).is_known);	   /* Another version. */
	assert_false(FROM_RECORD("\x21\x00\x00\x00", 0).is_known);	   /* Chained. */
	assert_false(FROM_RECORD("\x01\x01\x02\x00\x01\x50", 1).is_known); /* Cut. */
	assert_false(FROM_RECORD("\x01\x01\x01\x00\x01\x01", 1).is_known); /* No room for a size. */
	assert_false(FROM_RECORD("\x01\x01\x01\x00\x01\x0a", 1).is_known); /* A machine frame. */
	assert_false(FROM_RECORD("\x01\x08\x03\x00\x08\x11\xff\xff\xff\xff", 8).is_known);
}

TEST(an_epilog_ends_in_a_return_or_a_tail_call)
{
	assert_rule(FROM_EPILOG("\xc3"), RSP, 0, 0);
	assert_rule(FROM_EPILOG("\x5b\x41\x5f\x5d\xc3"), RSP, 24, 1 << RBX | 1 << R15 | 1 << RBP);
	assert_rule(FROM_EPILOG("\x5d\xff\xe0"), RSP, 8, 1 << RBP);
	assert_rule(FROM_EPILOG("\xff\x25\x00\x10\x00\x00"), RSP, 0, 0); /* jmp [rip + 0x1000] */
	assert_rule(FROM_EPILOG("\x48\xff\xe0"), RSP, 0, 0);		 /* rex.w jmp rax */
	assert_rule(FROM_EPILOG("\xe9\x00\x10\x00\x00"), RSP, 0, 0);
}

TEST(a_jump_within_a_method_is_no_epilog)
{
	assert_false(FROM_EPILOG("\xeb\x10").is_known);
	assert_false(FROM_EPILOG("\xff\xe0").is_known);		    /* A switch. */
	assert_false(FROM_EPILOG("\x48\x83\xc4\x08\xc3").is_known); /* The frame is still whole. */
	assert_false(FROM_EPILOG("\x5b").is_known);
}
