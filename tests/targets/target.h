/* What the programs that tests profile have in common. */
#pragma once

#include <stdio.h>
#include <time.h>

/* A function that keeps its name and its own frame at any optimisation level. */
#ifdef __clang__
#define FRAME __attribute__((noinline, used, disable_tail_calls))
#else
#define FRAME __attribute__((noipa, used, optimize("no-optimize-sibling-calls")))
#endif

#define INLINE static inline __attribute__((always_inline))

/* Tests wait for this line. */
static inline void ready(void)
{
	puts("ready");
	fflush(stdout);
}

/* Uses the CPU, without a call, for about `rounds` cycles. */
INLINE void burn(long rounds)
{
	for (long i = 0; i < rounds; i++)
		__asm__ volatile("");
}

INLINE void burn_forever(void)
{
	for (;;)
		burn(1000);
}

static inline long long now_ns(clockid_t clock)
{
	struct timespec time;

	clock_gettime(clock, &time);
	return time.tv_sec * 1000000000LL + time.tv_nsec;
}

/* Whether the main thread has a tracer at this moment. */
static inline int is_traced(void)
{
	FILE *status = fopen("/proc/self/status", "r");
	char line[256];
	int tracer = 0;

	while (status && fgets(line, sizeof(line), status) &&
	       sscanf(line, "TracerPid: %d", &tracer) != 1)
		;
	if (status)
		fclose(status);
	return tracer;
}
