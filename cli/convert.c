#include <signal.h>

#include "cli/commands.h"
#include "cli/inputs.h"
#include "cli/outputs.h"
#include "cli/terminal.h"

static int convert(const struct options *options)
{
	struct error err;

	if (!options->operands.count ||
	    !(options->outputs.count + options->upload.addresses.count)) {
		error_set(
			&err,
			options->operands.count
				? "there is no output. Give -o FILE, -o - for standard output, or --upload"
				: "there is no input. Name a profile, or - for standard input");
		return say_wrong_usage("convert", &err);
	}

	if (outputs_check_options(options, "convert") != EXIT_DONE)
		return EXIT_USAGE;

	/* A lone pipe may end sampler quietly, as in `| head`, but not at another output's cost. */
	if (options->outputs.count > 1 || options->upload.addresses.count)
		signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);

	struct outputs *outputs = outputs_create(options, &err);

	if (!outputs)
		return say_failure(&err);

	struct notes *notes = notes_create();
	bool done = outputs_open(outputs, NULL, NULL, notes, &err) &&
		    inputs_read(options->operands.items, options->operands.count, options,
				outputs_sink(outputs), &err);

	done = outputs_finish(outputs, -1, done, &err);
	if (!options->quiet)
		say_notes(notes, 0);
	outputs_destroy(outputs);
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
		    "  sampler convert app.pb.gz --upload pyroscope+http://localhost:4040\n"
		    "  sampler convert gperftools.prof --binary ./app -o app.pb.gz\n",
	.run = convert,
};
