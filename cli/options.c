#include "cli/options.h"

#include "cli/option_table.h"

struct parser {
	const struct command *command;
	char **next;
	struct options *options;
};

/* Two commands may give one name different meanings, so this command's row is preferred. */
static const struct option_row *find_row(const struct parser *parser, const char *name,
					 size_t length, bool is_letter)
{
	const struct option_row *found = NULL;

	for (const struct option_row *row = option_table; row->name; row++) {
		bool matches = is_letter ? row->letter == *name
					 : strlen(row->name) == length &&
						   strncmp(row->name, name, length) == 0;

		if (matches && (!found || (row->commands & parser->command->bit)))
			found = row;
	}
	return found;
}

/* `attached` is the value that came in the option's own word, or NULL. */
static bool apply(struct parser *parser, const struct option_row *row, const char *attached,
		  struct error *err)
{
	const char *value = attached;

	if (!(row->commands & parser->command->bit))
		return error_set(err, "--%s does not apply to 'sampler %s'", row->name,
				 parser->command->name);
	if (!row->value_name && value)
		return error_set(err, "--%s takes no value", row->name);
	if (row->value_name && !value) {
		if (!*parser->next)
			return error_set(err, "--%s needs a value: %s", row->name, row->value_name);
		value = *parser->next++;
	}
	return row->store((char *)parser->options + row->offset, value, err) ||
	       error_wrap(err, "--%s", row->name);
}

static bool parse_long(struct parser *parser, const char *word, struct error *err)
{
	size_t length = strcspn(word, "=");
	const struct option_row *row = find_row(parser, word, length, false);

	if (!row)
		return error_set(err, "there is no option --%.*s", (int)length, word);
	return apply(parser, row, word[length] ? word + length + 1 : NULL, err);
}

static bool parse_letters(struct parser *parser, const char *letters, struct error *err)
{
	for (; *letters; letters++) {
		const struct option_row *row = find_row(parser, letters, 1, true);

		if (!row)
			return error_set(err, "there is no option -%c", *letters);
		if (row->value_name)
			return apply(parser, row, letters[1] ? letters + 1 : NULL, err);
		if (!apply(parser, row, NULL, err))
			return false;
	}
	return true;
}

bool options_parse(const struct command *command, char **argv, struct options *options_out,
		   struct error *err)
{
	struct parser parser = { command, argv, options_out };
	bool only_operands = false, parsed = true;

	while (parsed && *parser.next && !options_out->launch) {
		const char *word = *parser.next++;

		if (only_operands || word[0] != '-' || !word[1])
			vec_push(&options_out->operands, word);
		else if (word[1] != '-')
			parsed = parse_letters(&parser, word + 1, err);
		else if (word[2])
			parsed = parse_long(&parser, word + 2, err);
		else if (command->bit & FOR_LIVE)
			options_out->launch = parser.next;
		else
			only_operands = true;
	}
	return parsed;
}

void options_deinit(struct options *options)
{
	vec_deinit(&options->operands);
	vec_deinit(&options->pids);
	vec_deinit(&options->names);
	vec_deinit(&options->debug_dirs);
	vec_deinit(&options->outputs);
	vec_deinit(&options->labels);
	vec_deinit(&options->upload.addresses);
	vec_deinit(&options->binaries);
}
