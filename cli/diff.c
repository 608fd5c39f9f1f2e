#include <signal.h>
#include <strings.h>

#include "base/text.h"
#include "cli/commands.h"
#include "cli/inputs.h"
#include "cli/terminal.h"
#include "cli/view_options.h"
#include "output/format.h"
#include "output/views/diff.h"
#include "output/views/page.h"

enum diff_form {
	FORM_TEXT,
	FORM_JSON,
	FORM_HTML,
};

struct diff_output {
	const char *path;
	enum diff_form form;
	struct destination destination;
	struct stream stream;
};

struct diff_outputs {
	struct diff_output *items;
	size_t count;
	size_t opened; /* How many need closing. */
};

/* As for any output, the suffix comes before the options. */
static bool choose_form(struct diff_output *output, const struct options *options,
			struct error *err)
{
	const struct format *format = format_of_path(output->path);
	const char *name = format ? format->name : options->format ?: "text";

	if (!format && (options->json || text_ends_with(output->path, ".json")))
		output->form = FORM_JSON;
	else if (strcasecmp(name, "html") == 0)
		output->form = FORM_HTML;
	else if (strcasecmp(name, "text") != 0)
		return error_set(err, "a diff is written as html, text or JSON, not as %s", name);
	return true;
}

static bool check_usage(const struct options *options, struct diff_outputs *outputs,
			struct error *err)
{
	const char *const *paths = options->operands.items;

	if (options->operands.count != 2)
		return error_set(err, "a diff needs two profiles: BEFORE and AFTER");
	if (strcmp(paths[BEFORE], "-") == 0 && strcmp(paths[AFTER], "-") == 0)
		return error_set(err, "only one of the profiles can come from standard input");
	for (size_t i = 0; i < outputs->count; i++) {
		outputs->items[i].path = options->outputs.count ? options->outputs.items[i] : "-";
		if (!choose_form(&outputs->items[i], options, err))
			return false;
	}
	return true;
}

static bool cannot_write(const struct diff_output *output, struct error *err)
{
	return error_wrap(err, "cannot write to %s",
			  strcmp(output->path, "-") == 0 ? "standard output" : output->path);
}

static bool outputs_open(struct diff_outputs *outputs, struct error *err)
{
	vec_each(output, outputs) {
		outputs->opened++;
		if (!destination_open(output->path, &output->destination, err) ||
		    !stream_init(&output->stream, &output->destination, NULL, err))
			return cannot_write(output, err);
		for (const struct diff_output *other = outputs->items; other < output; other++) {
			if (destination_collides(&other->destination, &output->destination))
				return error_set(err,
						 "%s is named twice. Give each output its own file",
						 output->path);
		}
	}
	return true;
}

static void outputs_deinit(struct diff_outputs *outputs)
{
	for (size_t i = 0; i < outputs->opened; i++) {
		stream_deinit(&outputs->items[i].stream);
		destination_deinit(&outputs->items[i].destination);
	}
	free(outputs->items);
}

static bool output_write(struct diff_output *output, const struct diff *diff,
			 const struct options *options, struct error *err)
{
	struct buffer *out = &output->stream.pending;
	struct diff_layout layout = {
		.rows = rows_to_print(&options->view, output->form == FORM_JSON),
		.columns = columns_to_print(output->destination.direct),
		.colour = terminal_has_colour(output->destination.direct),
	};

	if (output->form == FORM_HTML)
		page_add_comparison(out, diff->comparison);
	else if (output->form == FORM_JSON)
		diff_add_json(out, diff, layout.rows);
	else
		diff_add_text(out, diff, &layout);
	return stream_finish(&output->stream, err) || cannot_write(output, err);
}

/* A recording's samples count sleepers too, and folded stacks usually count CPU time. */
static void say_if_unlike(const struct comparison *comparison)
{
	for (enum side side = BEFORE; side < SIDES; side++) {
		const struct tally *tally = comparison->tallies[side];

		if (!comparison_has_default(comparison, side))
			say("note: only %s has '%s', so '%s' is compared. To compare what each "
			    "shows by itself, convert both to folded stacks",
			    comparison->names[side],
			    tally->header.types[tally->footer.default_type].name,
			    comparison_type(comparison, comparison->shown)->name);
	}
}

static bool compare(const struct options *options, struct diff_outputs *outputs, struct error *err)
{
	const char *const *paths = options->operands.items;
	AUTO(tally_cleanup) struct tally *before = tally_create(TALLY_FILE_LIMIT_BYTES);
	AUTO(tally_cleanup) struct tally *after = tally_create(TALLY_FILE_LIMIT_BYTES);
	struct comparison comparison = { .tallies = { before, after },
					 .names = { paths[BEFORE], paths[AFTER] },
					 .scaling = options->view.scaling };

	if (!inputs_read(&paths[BEFORE], 1, options, &before->sink, err) ||
	    !inputs_read(&paths[AFTER], 1, options, &after->sink, err) ||
	    !comparison_prepare(&comparison, err))
		return false;
	if (!options->quiet)
		say_if_unlike(&comparison);

	AUTO(diff_deinit) struct diff diff = diff_compute(&comparison, options->view.order);
	bool written = true;

	vec_each(output, outputs) {
		struct error failure;

		if (!output_write(output, &diff, options, &failure))
			written = written ? error_set(err, "%s", failure.text)
					  : error_advise(err, "Also %s", failure.text);
	}
	return written;
}

static int run_diff(const struct options *options)
{
	size_t count = MAX(options->outputs.count, 1);
	AUTO(outputs_deinit)
	struct diff_outputs outputs = { .items = xcalloc(count, sizeof(*outputs.items)),
					.count = count };
	struct error err;

	if (!check_usage(options, &outputs, &err))
		return say_wrong_usage("diff", &err);
	signal(SIGXFSZ, SIG_IGN);
	return outputs_open(&outputs, &err) && compare(options, &outputs, &err) ? EXIT_DONE
										: say_failure(&err);
}

const struct command command_diff = {
	.name = "diff",
	.bit = FOR_DIFF,
	.arguments = "BEFORE AFTER [-o FILE]",
	.purpose = "show what changed between two profiles",
	.examples = "  sampler diff old.pb.gz new.pb.gz\n"
		    "  sampler diff old.pb.gz new.pb.gz -o change.html\n"
		    "  sampler diff old.pb.gz new.pb.gz --scale none --sort total --json\n",
	.run = run_diff,
};
