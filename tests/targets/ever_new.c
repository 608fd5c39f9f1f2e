/* Spins under 120 frames that are chosen anew every few microseconds. */
#include "tests/targets/target.h"

static unsigned long long state = 88172645463325252ULL;

static void next(int depth);

#define STEP(name)                        \
	static FRAME void name(int depth) \
	{                                 \
		next(depth);              \
		burn(1);                  \
	}

STEP(north)
STEP(east)
STEP(south)
STEP(west)

static inline __attribute__((always_inline)) void next(int depth)
{
	static void (*const steps[])(int) = { north, east, south, west };

	state ^= state << 13;
	state ^= state >> 7;
	state ^= state << 17;
	if (depth)
		steps[state & 3](depth - 1);
	else
		burn(50000);
}

int main(void)
{
	ready();
	for (;;)
		next(120);
}
