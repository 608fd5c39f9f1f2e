#include <unistd.h>

#include "base/file.h"
#include "cli/commands.h"
#include "cli/inputs.h"
#include "cli/terminal.h"
#include "cli/view_options.h"
#include "output/views/report.h"

#define DEFAULT_LEAST_SHARE 0.005

static bool check_usage(const struct options *options, struct error *err)
{
	const struct view_options *view = &options->view;

	if (!options->operands.count)
		return error_set(err, "there is no input: name a profile, or - for standard input");
	if (view->tree && view->callers)
		return error_set(err, "--tree and --callers are different views. Choose one");
	if (view->tree && view->rows)
		return error_set(err, "--rows is for tables. Shorten a tree with --min-share");
	if (!view->tree && view->least_share > 0)
		return error_set(err, "--min-share is for --tree. Shorten a table with --rows");
	return true;
}

static bool compile(const char *option, const char *expression, struct pattern **pattern_out,
		    struct error *err)
{
	if (!expression)
		return true;
	*pattern_out = pattern_create(expression, err);
	return *pattern_out || error_wrap(err, "%s", option);
}

static void request_deinit(struct report_request *request)
{
	pattern_destroy(request->focus);
	pattern_destroy(request->ignore);
	pattern_destroy(request->callers);
}

static bool print_report(const struct options *options, struct report_request *request,
			 struct error *err)
{
	AUTO(tally_cleanup) struct tally *tally = tally_create(TALLY_FILE_LIMIT_BYTES);
	struct options reading = *options;

	reading.quiet |= isatty(STDOUT_FILENO); /* The report has the same notes. */
	if (!inputs_read(options->operands.items, options->operands.count, &reading, &tally->sink,
			 err))
		return false;
	request->type = tally->footer.default_type;

	AUTO(report_deinit) struct report report = report_compute(tally, request);
	AUTO(buffer_deinit) struct buffer out = { 0 };

	if (options->json)
		report_add_json(&out, &report);
	else
		report_add_text(&out, &report, columns_to_print(STDOUT_FILENO));
	return print_result(&out, err);
}

static int run_report(const struct options *options)
{
	const struct view_options *view = &options->view;
	AUTO(request_deinit)
	struct report_request request = {
		.by_line = view->lines,
		.grouping = view->grouping,
		.order = view->order,
		.rows = rows_to_print(view, options->json),
		.tree = view->tree,
		.thread_glob = options->thread_glob,
		.least_share = view->least_share > 0 ? view->least_share
			       : options->json	     ? 0
						     : DEFAULT_LEAST_SHARE,
	};
	struct error err;

	if (!check_usage(options, &err) || !compile("--focus", view->focus, &request.focus, &err) ||
	    !compile("--ignore", view->ignore, &request.ignore, &err) ||
	    !compile("--callers", view->callers, &request.callers, &err))
		return say_wrong_usage("report", &err);
	return print_report(options, &request, &err) ? EXIT_DONE : say_failure(&err);
}

const struct command command_report = {
	.name = "report",
	.bit = FOR_REPORT,
	.arguments = "FILE...",
	.purpose = "list the hottest functions of a profile",
	.examples = "  sampler report app.pb.gz\n"
		    "  sampler report app.pb.gz --tree --value wall --by thread\n"
		    "  sampler report app.pb.gz --callers '^malloc$' --lines\n"
		    "  sampler report app.pb.gz --focus handle_request --ignore gc --json\n",
	.run = run_report,
};
