#include <string.h>

#include "base/random.h"
#include "base/text.h"
#include "tests/unit/unit.h"
#include "unwind/symbols/demangle.h"

static void assert_demangles(const char *symbol, const char *expected)
{
	AUTO(buffer_deinit) struct buffer name = { 0 };
	struct demangler demangler = { 0 };

	assert_int_equal(demangle(&demangler, symbol, &name), *expected != '\0');
	assert_string_equal(buffer_text(&name), expected);
}

TEST(cxx_names_lose_parameters_return_types_and_tags)
{
	assert_demangles("_ZNK4shop6BasketIiE5totalEid", "shop::Basket<int>::total");
	assert_demangles("_Z3maxIlET_S0_S0_", "max<long>");
	assert_demangles("_ZN4shop5labelB5cxx11Ei", "shop::label");
	assert_demangles("_ZN12_GLOBAL__N_14stepEv", "(anonymous namespace)::step");
	assert_demangles("_ZN1AlsEi", "A::operator<<");
	assert_demangles("_ZN1AD2Ev", "A::~A");
	assert_demangles("_ZZ4mainENKUliE_clEi", "main::{lambda(int)#1}::operator()");
}

TEST(rust_names_lose_their_hash_in_both_manglings)
{
	assert_demangles("_ZN4core3fmt5write17h0123456789abcdefE", "core::fmt::write");
	assert_demangles("_ZN3std2rt10lang_start28_$u7b$$u7b$closure$u7d$$u7d$17h0123456789abcdefE",
			 "std::rt::lang_start::{{closure}}");
	assert_demangles("_ZN41_$LT$app..Grid$u20$as$u20$app..Sum$GT$Foo3sum17h0123456789abcdefE",
			 "<app::Grid as app::Sum>Foo::sum");
	assert_demangles("_RNvNtCs1234_7mycrate3foo3bar", "mycrate::foo::bar");
	assert_demangles("_RINvCs1234_7mycrate4spinmEB2_", "mycrate::spin::<u32>");
	assert_demangles("_RNvC01f", "::f");
	assert_demangles("_RNCNvCs1234_7mycrate4main0B3_", "mycrate::main::{closure#0}");
}

TEST(other_symbols_are_not_taken_for_mangled)
{
	const char *const plain[] = { "", "main", "i", "_Z", "_Zebra", "_Run", "_GLOBAL__I_a" };

	for (size_t i = 0; i < ARRAY_SIZE(plain); i++)
		assert_demangles(plain[i], "");
}

TEST(symbol_of_several_kilobytes_is_demangled)
{
	AUTO(buffer_deinit) struct buffer symbol = { 0 };
	AUTO(buffer_deinit) struct buffer expected = { 0 };

	buffer_add_text(&symbol, "_ZN");
	for (int i = 0; i < 200; i++) {
		buffer_printf(&symbol, "12namespace%03d", i);
		buffer_printf(&expected, "%snamespace%03d", i ? "::" : "", i);
	}
	buffer_add_text(&symbol, "Ev");
	assert_demangles(buffer_text(&symbol), buffer_text(&expected));
}

/* Between the two texts each type is a pair of the one before, so the last is 2^33 names long. */
static unsigned demangle_doubling(const char *before, const char *after, struct buffer *name)
{
	AUTO(buffer_deinit) struct buffer symbol = { 0 };
	struct demangler demangler = { 0 };

	buffer_printf(&symbol, "%s1pIiiE", before);
	for (const char *digit = "123456789ABCDEFGHIJKLMNOPQRSTUVWX"; *digit; digit++)
		buffer_printf(&symbol, "S0_IS%c_S%c_E", *digit, *digit);
	buffer_add_text(&symbol, after);
	demangle(&demangler, buffer_text(&symbol), name);
	return demangler.overruns;
}

TEST(endless_name_is_cut)
{
	AUTO(buffer_deinit) struct buffer name = { 0 };

	assert_int_equal(demangle_doubling("_Z1fI", "Evv", &name), 0);
	assert_int_equal(name.size, NAME_MAX_BYTES);
	assert_true(text_starts_with(buffer_text(&name), "f<p<int, int>, p<p<int, int>, "));
}

TEST(endless_work_without_output_is_stopped)
{
	AUTO(buffer_deinit) struct buffer name = { 0 };

	/* Before it prints a pack expansion, libiberty searches all of it for the pack. */
	assert_int_equal(demangle_doubling("_Z1fIDpFv", "EEvv", &name), 1);
	assert_int_equal(name.size, 0);
	assert_demangles("_ZN1AD2Ev", "A::~A");
}

TEST(deep_and_wide_symbols_do_not_overflow_the_stack)
{
	const char *const pieces[] = { "P", "1aI", "RT_1aIiE", "N", "Z", "F", "XadL_Z", "DT", "J" };
	struct random random = { 1 };

	for (size_t round = 0; round < 40; round++) {
		AUTO(buffer_deinit) struct buffer symbol = { 0 };
		AUTO(buffer_deinit) struct buffer name = { 0 };
		struct demangler demangler = { 0 };

		buffer_add_text(&symbol, "_Z1fI");
		while (symbol.size < NAME_MAX_BYTES - 20)
			buffer_add_text(
				&symbol,
				pieces[round < ARRAY_SIZE(pieces) ? round
								  : random_below(&random, 3)]);
		buffer_add_text(&symbol, "iEvv");
		demangle(&demangler, buffer_text(&symbol), &name);
		assert_true(name.size <= NAME_MAX_BYTES);
	}
}

TEST(only_a_compilers_suffixes_are_dropped)
{
	const char *const cases[][2] = {
		{ "f.cold", "f" },
		{ "f.cold.12", "f" },
		{ "f.isra.0.constprop.3.cold", "f" },
		{ "_Z1fv.llvm.1234567890", "_Z1fv" },
		{ "f.part", "f.part" },
		{ "f.cold2", "f.cold2" },
		{ "main._omp_fn.0", "main._omp_fn.0" },
		{ ".cold", ".cold" },
		{ "sha256", "sha256" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_int_equal(symbol_stem_length(cases[i][0], strlen(cases[i][0])),
				 strlen(cases[i][1]));
}
