/* Functions that are hard to name. When run, it spins in main > outer > local_spin > ... */
#include <stdlib.h>

#include "tests/targets/named.h"

INLINE void innermost(long rounds)
{
	MARK(inlined);
	burn(rounds);
}

INLINE void middle(long rounds)
{
	innermost(rounds); /* middle calls */
}

FRAME static void local_spin(long rounds)
{
	middle(rounds); /* local_spin calls */
}

FRAME void outer(long rounds)
{
	MARK(exported);
	for (;;)
		local_spin(rounds);
}

/* NOLINTNEXTLINE(bugprone-reserved-identifier) */
FRAME void __internal_name(void)
{
	MARK(alias);
}

void public_name(void) __attribute__((weak, alias("__internal_name")));
void public_name_but_longer(void) __attribute__((weak, alias("__internal_name")));
static void l(void) __attribute__((used, alias("__internal_name")));

__attribute__((cold, noinline)) void complain(int code)
{
	exit(code);
}

__attribute__((noinline)) int has_cold_part(int value)
{
	if (value == 12345) {
		complain(value);
		MARK(cold);
		complain(value + 1);
	}
	return value;
}

/* The constant argument makes GCC emit a copy called cloned.constprop.0. */
__attribute__((noinline)) static int cloned(int value, int factor)
{
	MARK(clone);
	return value * factor + rand();
}

/* Assembly without sizes: a function with a label inside, and one that follows a sized one. */
__asm__(".text\n"
	".globl unsized\n"
	".type unsized, %function\n"
	"unsized: nop; nop; nop; nop; ret\n"
	"untyped: nop; nop; nop; nop; ret\n"
	".globl sized\n"
	".type sized, %function\n"
	"sized: nop; nop\n"
	"label_in_sized: nop; nop; ret\n"
	".size sized, . - sized\n"
	".fill 16, 1, 0\n"
	".globl unsized_with_cfi\n"
	".type unsized_with_cfi, %function\n"
	"unsized_with_cfi: .cfi_startproc; nop; nop; nop; nop; ret; .cfi_endproc\n"
	"after_unsized: .cfi_startproc; nop; nop; nop; nop; ret; .cfi_endproc\n");

int main(int argc, char **argv)
{
	(void)argv;
	ready();
	outer(100000 + has_cold_part(argc) + cloned(argc, 3) % 2);
}
