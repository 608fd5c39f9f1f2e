/* Answers each line with the time, in ns, that a fixed amount of CPU work took. */
#include "tests/targets/target.h"

static FRAME void work(void)
{
	unsigned long long value = 1;

	/* A chain of multiplications runs at one speed, whatever else shares the core. */
	for (long i = 0; i < 100000000; i++) {
		value = value * 6364136223846793005ULL + 1;
		__asm__ volatile("" : "+r"(value));
	}
}

int main(void)
{
	ready();
	while (getchar() != EOF) {
		long long start_ns = now_ns(CLOCK_MONOTONIC);

		work();
		printf("%lld\n", now_ns(CLOCK_MONOTONIC) - start_ns);
		fflush(stdout);
	}
}
