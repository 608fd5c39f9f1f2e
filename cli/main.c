/* Picks the command, and answers --help and --version. */
#include <stdio.h>

#include "cli/commands.h"
#include "cli/option_table.h"
#include "cli/terminal.h"
#include "version.h"

/* The first is the default. */
static const struct command *const commands[] = {
	&command_record, &command_dump,	   &command_top,  &command_ps,
	&command_report, &command_convert, &command_diff,
};

static const struct command *command_named(const char *name)
{
	for (size_t i = 0; name && i < ARRAY_SIZE(commands); i++) {
		if (strcmp(commands[i]->name, name) == 0)
			return commands[i];
	}
	return NULL;
}

static void print_options(const struct command *command, FILE *out)
{
	fputs("\nOptions:\n", out);
	for (const struct option_row *row = option_table; row->name; row++) {
		if (!(row->commands & command->bit))
			continue;

		AUTO_FREE char *form = xasprintf("--%s %s", row->name, row->value_name ?: "");

		if (row->letter)
			fprintf(out, "  -%c, %-22s %s\n", row->letter, form, row->help);
		else
			fprintf(out, "      %-22s %s\n", form, row->help);
	}
}

static void print_help(const struct command *command, FILE *out)
{
	bool is_default = command == commands[0];

	fprintf(out, is_default ? "Usage: sampler [%s] %s\n" : "Usage: sampler %s %s\n",
		command->name, command->arguments);
	fprintf(out, "Purpose: %s.\n", command->purpose);
	print_options(command, out);
	fprintf(out, "\nExamples:\n%s", command->examples);
	if (!is_default || ARRAY_SIZE(commands) == 1)
		return;
	fputs("\nOther commands, each with its own --help:\n", out);
	for (const struct command *const *other = commands + 1;
	     other < commands + ARRAY_SIZE(commands); other++)
		fprintf(out, "  %-9s %s\n", (*other)->name, (*other)->purpose);
}

int main(int argc, char **argv)
{
	AUTO(options_deinit) struct options options = { 0 };
	struct error err;

	if (argc < 2) {
		print_help(commands[0], stderr);
		return EXIT_USAGE;
	}

	const struct command *named = command_named(argv[1]), *command = named ?: commands[0];

	if (!options_parse(command, argv + (named ? 2 : 1), &options, &err))
		return say_wrong_usage(command->name, &err);
	if (options.help)
		print_help(command, stdout);
	else if (options.version)
		puts("sampler " SAMPLER_VERSION);
	else
		return command->run(&options);
	return fflush(stdout) ? EXIT_FAILED : EXIT_DONE;
}
