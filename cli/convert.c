#include <signal.h>

#include "cli/commands.h"
#include "cli/inputs.h"
#include "cli/terminal.h"
#include "output/output.h"
#include "profile/tee.h"

static bool convert_into(const struct options *options, struct sink **outputs, struct notes *notes,
			 struct error *err)
{
	size_t count = options->outputs.count;

	for (size_t i = 0; i < count; i++) {
		outputs[i] = output_open(options->outputs.items[i], options->format, notes, err);
		if (!outputs[i])
			return false;
	}
	if (!output_check_distinct(outputs, count, err))
		return false;

	struct sink *tee = tee_create(outputs, count);
	bool done =
		inputs_read(options->operands.items, options->operands.count, options, tee, err);

	sink_destroy(tee);
	return done;
}

static int convert(const struct options *options)
{
	struct error err;

	if (!options->operands.count || !options->outputs.count) {
		error_set(&err,
			  options->operands.count
				  ? "there is no output. Give -o FILE, or -o - for standard output"
				  : "there is no input. Name a profile, or - for standard input");
		return say_wrong_usage("convert", &err);
	}

	/* A lone pipe may end sampler quietly, as in `| head`; but it must not cost another output.
	 */
	if (options->outputs.count > 1)
		signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);

	AUTO_FREE struct sink **outputs = xcalloc(options->outputs.count, sizeof(*outputs));
	struct notes *notes = notes_create();
	bool done = convert_into(options, outputs, notes, &err);

	if (!options->quiet)
		say_notes(notes, 0);
	for (size_t i = 0; i < options->outputs.count; i++)
		sink_destroy(outputs[i]);
	notes_destroy(notes);
	return done ? EXIT_DONE : say_failure(&err);
}

const struct command command_convert = {
	.name = "convert",
	.bit = FOR_CONVERT,
	.arguments = "FILE... -o FILE",
	.purpose = "change a profile's format; several inputs merge",
	.examples = "  sampler convert app.pb.gz -o app.html -o app.speedscope.json\n"
		    "  sampler convert monday.pb.gz tuesday.pb.gz -o both.pb.gz\n"
		    "  sampler convert app.pb.gz --value wall -f folded -o - | grep epoll\n"
		    "  sampler convert gperftools.prof --binary ./app -o app.pb.gz\n",
	.run = convert,
};
