/* Prints what sampler believes of the version MINOR[t], as tests/targets/python/layout.c.in does.
 */
#include <stdio.h>
#include <stdlib.h>

#include "unwind/runtimes/python/layout.h"

#define PRINT_FIELD(name) printf("%s" #name " %d\n", prefix, layout->name);
#define PRINT_CONSTANT(name, value) printf(#name " %d\n", name);

static void print_fields(const char *prefix, const struct python_layout *layout)
{
	PYTHON_LAYOUT_FIELDS(PRINT_FIELD)
}

int main(int argc, char **argv)
{
	char *suffix;

	if (argc != 2)
		return 2;

	int minor = (int)strtol(argv[1], &suffix, 10);
	const struct python_layout *layout = python_layout_find(minor, *suffix == 't');

	if (!layout)
		return 1;
	print_fields("", layout);
	if (layout->published)
		print_fields("published.", layout->published);
	PYTHON_LAYOUT_CONSTANTS(PRINT_CONSTANT)
	return 0;
}
