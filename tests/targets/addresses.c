/* Prints the addresses of a stack of leaf, inlined and caller, and then its own maps. */
#include <stdio.h>

__attribute__((noinline)) static void leaf(void)
{
	printf("%p %p\n", (void *)leaf, __builtin_return_address(0));
}

__attribute__((always_inline)) static inline void inlined(void)
{
	leaf();
	fflush(stdout);
}

__attribute__((noinline)) static void caller(void)
{
	inlined();
}

int main(void)
{
	FILE *maps = fopen("/proc/self/maps", "r");

	caller();
	for (int byte; maps && (byte = getc(maps)) != EOF;)
		putchar(byte);
	return !maps;
}
