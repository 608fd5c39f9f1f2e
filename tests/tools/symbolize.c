/*
 * symbolize [-n] [-d DEBUG_DIR]... [-r ROOT] FILE
 *
 * Names each hexadecimal address on standard input: one line for each, with
 * "NAME \t MANGLED \t FILE \t LINE" for each frame, joined by tabs. Notes go to standard error.
 */
#include <err.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "base/root.h"
#include "unwind/symbols/symbolizer.h"

static void name_input(struct symbolizer *symbolizer, struct module *cfi)
{
	AUTO(catalog_deinit) struct catalog catalog = { 0 };
	line_list lines = { 0 };
	uint64_t elf_pc;

	while (scanf("%" SCNx64, &elf_pc) == 1) {
		symbolizer_name(symbolizer, elf_pc, cfi, &catalog, &lines);
		vec_each(line, &lines)
			printf("%s\t%s\t%s\t%" PRId64 "%c", line->function->name,
			       line->function->system_name, line->function->file, line->number,
			       line == &vec_last(&lines) ? '\n' : '\t');
		fflush(stdout);
	}
	vec_deinit(&lines);
}

int main(int argc, char **argv)
{
	AUTO_FREE const char **directories = xcalloc(argc, sizeof(*directories));
	struct debug_search search = { .directories = directories, .notes = notes_create() };
	struct symbolizer_source source = { .root_fd = -1 };
	struct error error;

	for (int option; (option = getopt(argc, argv, "nd:r:")) != -1;) {
		if (option == 'n')
			search.no_lines = true;
		else if (option == 'd')
			directories[search.directory_count++] = optarg;
		else if (option == 'r')
			source.root_fd = open(optarg, O_PATH);
	}
	if (optind + 1 != argc)
		errx(2, "expected one file");
	source.path = argv[optind];
	source.fd = source.root_fd < 0 ? open(source.path, O_RDONLY)
				       : root_open(source.root_fd, source.path, 0);

	struct symbolizer *symbolizer = symbolizer_open(&search, &source, &error);

	if (!symbolizer)
		errx(1, "%s", error.text);

	struct module *module = module_create(source.fd, 1);

	name_input(symbolizer, module);
	module_destroy(module);
	for (size_t i = 0; notes_get(search.notes, i); i++)
		fprintf(stderr, "%s\n", notes_get(search.notes, i));
	symbolizer_destroy(symbolizer);
	notes_destroy(search.notes);
	return 0;
}
