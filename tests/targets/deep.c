/* deep DEPTH: spins under DEPTH frames of `descend`. */
#include <stdlib.h>

#include "tests/targets/target.h"

static FRAME void leaf(void)
{
	ready();
	burn_forever();
}

static FRAME void descend(int depth)
{
	if (depth > 1)
		descend(depth - 1);
	else
		leaf();
	burn(1);
}

int main(int argc, char **argv)
{
	descend(argc > 1 ? (int)strtol(argv[1], NULL, 10) : 1);
}
