/* instructions FILE: for each hex address on standard input, prints the instruction's size, flow
 * and target. */
#include <err.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>

#include "unwind/code/reader.h"

int main(int argc, char **argv)
{
	static const char *const flows[] = { "next", "call", "jump", "branch", "return", "trap" };
	struct code_reader reader = { .module = module_create(open(argv[argc - 1], O_RDONLY), 1) };
	struct instruction instruction;
	char line[32];

	if (!reader.module)
		errx(1, "usage: instructions ELF_FILE");
	while (fgets(line, sizeof(line), stdin)) {
		if (code_read(&reader, strtoull(line, NULL, 16), &instruction))
			printf("%d %s %" PRIx64 "\n", instruction.size, flows[instruction.flow],
			       instruction.target);
		else
			puts("invalid");
	}
}
