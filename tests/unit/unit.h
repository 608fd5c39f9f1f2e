/* What every unit test includes. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

/*
 * Defines a test. tests/unit/test_programs.py finds the cases by this word at a line's start, and
 * tests/unit/main.c runs them: all, or the one named on the command line.
 */
#define TEST(name)                                                        \
	static void name(void **state);                                   \
	__attribute__((constructor)) static void register_##name(void)    \
	{                                                                 \
		unit_register((struct CMUnitTest)cmocka_unit_test(name)); \
	}                                                                 \
	static void name(__attribute__((unused)) void **state)

void unit_register(struct CMUnitTest test);

#ifdef __clang_analyzer__ /* cmocka does not declare that a failed assertion never returns. */
#undef assert_true
#undef assert_non_null
#define assert_true(condition) ((condition) ? (void)0 : __builtin_abort())
#define assert_non_null(pointer) assert_true(pointer)
#endif
