/* A library for host.c. Builds with another NAME have their functions at the same addresses. */
#include "tests/targets/target.h"

#ifndef NAME
#define NAME in_first
#endif

FRAME void NAME(long rounds);
FRAME void enter(long rounds);

/* With 0 rounds it never returns. */
void NAME(long rounds)
{
	if (rounds) {
		burn(rounds);
	} else {
		ready();
		burn_forever();
	}
}

void enter(long rounds)
{
	NAME(rounds);
	burn(1);
}
