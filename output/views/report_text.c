/* A report for people. */
#include <inttypes.h>

#include "base/file.h"
#include "output/views/about.h"
#include "output/views/function_text.h"
#include "output/views/report.h"
#include "output/views/wording.h"
#include "profile/amount.h"

enum {
	BRANCH_WIDTH = 3,
	GUIDES_WIDTH_MAX = 40 * BRANCH_WIDTH, /* Of deeper guides only the end is shown. */
	TREE_NAME_WIDTH_MIN = 40,
	TREE_AMOUNT_WIDTH = 10,
};

static void add_table(struct buffer *out, const struct report *report,
		      const struct function_table *table, const struct table_layout *layout)
{
	size_t count = MIN(table->rows.count, report->request->rows);

	function_text_add(out, table, count, layout);
	if (count < table->rows.count)
		function_text_add_more(out, table->rows.count - count);
}

static void add_callers(struct buffer *out, const struct report *report,
			const struct report_group *group, struct table_layout layout)
{
	if (!group->functions.rows.count) {
		buffer_add_text(out, "No data collected: no function here matches --callers '");
		text_add_printable(out, pattern_expression(report->request->callers));
		buffer_add_text(out, "'.\n");
		return;
	}
	add_table(out, report, &group->functions, &layout);
	buffer_add_byte(out, '\n');
	layout.heading = "When called from";
	add_table(out, report, &group->callers, &layout);
}

static void add_tree_name(struct buffer *out, struct frame frame, bool by_line, size_t room)
{
	AUTO(buffer_deinit) struct buffer name = { 0 };
	const char *file = frame.line->function->file;

	buffer_add_text(&name, frame_name(frame));
	if (by_line && *file)
		buffer_printf(&name, "  %s", path_basename(file));
	if (by_line && *file && frame.line->number)
		buffer_printf(&name, ":%" PRId64, frame.line->number);
	wording_add_fitted(out, buffer_text(&name), MAX(room, TREE_NAME_WIDTH_MIN));
	buffer_add_byte(out, '\n');
}

/* Only a fork indents, so that a long chain of calls stays readable. */
static void add_tree(struct buffer *out, const struct call_tree *tree,
		     const struct table_layout *layout)
{
	const struct call_node *nodes = tree->nodes.items;
	AUTO(buffer_deinit) struct buffer guides = { 0 };
	/* By node, how much of `guides` goes before its callees. */
	AUTO_FREE size_t *indents = xcalloc(tree->nodes.count, sizeof(*indents));

	buffer_printf(out, "%7s %*s %7s  %s\n", "Total%", TREE_AMOUNT_WIDTH, "Total", "Own%",
		      "Calls, from the root down");
	for (uint32_t i = CALL_ROOT; (i = call_tree_next(tree, i));) {
		const struct call_node *node = &nodes[i];
		bool is_fork = nodes[nodes[node->parent].first_child].next_sibling;
		size_t start = out->size;

		guides.size = indents[node->parent];
		buffer_printf(
			out, "%7s %*s %7s  %s",
			wording_share(amount_share(node->total, layout->whole)).text,
			TREE_AMOUNT_WIDTH, wording_amount(node->total, layout->unit).text,
			node->own ? wording_share(amount_share(node->own, layout->whole)).text : "",
			buffer_text(&guides) + guides.size - MIN(guides.size, GUIDES_WIDTH_MAX));
		if (is_fork) {
			buffer_add_text(out, node->next_sibling ? "|- " : "`- ");
			buffer_add_text(&guides, node->next_sibling ? "|  " : "   ");
		}
		indents[i] = guides.size;
		add_tree_name(out, call_tree_frame(tree, i), tree->by_line,
			      layout->columns - MIN(layout->columns, out->size - start));
	}
}

static void add_group_heading(struct buffer *out, const struct report *report,
			      const struct report_group *group)
{
	const struct origin *origin = &group->origin;
	AUTO(buffer_deinit) struct buffer name = { 0 };

	if (report->request->grouping == GROUP_BY_PROCESS) {
		buffer_add_text(&name, "Process ");
		origin_add_process(&name, origin);
	} else {
		buffer_add_text(&name, "Thread ");
		origin_add_thread(&name, origin);
		if (origin->pid || *origin->process_name) {
			buffer_add_text(&name, " of ");
			origin_add_process(&name, origin);
		}
	}
	text_add_printable(out, buffer_text(&name));
	buffer_add_text(out, ": ");
	about_add_amount(out, group->total, &report->tally->header.types[report->request->type]);
	buffer_printf(out, ", %s\n",
		      wording_share(amount_share(group->total, report->selected)).text);
}

static void add_group(struct buffer *out, const struct report *report,
		      const struct report_group *group, size_t columns)
{
	const struct report_request *request = report->request;
	struct table_layout layout = { .type = request->type,
				       .unit = report->tally->header.types[request->type].unit,
				       .whole = group->total,
				       .columns = columns,
				       .heading = "Function" };

	buffer_add_byte(out, '\n');
	if (request->grouping != GROUP_NONE)
		add_group_heading(out, report, group);
	if (request->tree)
		add_tree(out, &group->tree, &layout);
	else if (request->callers)
		add_callers(out, report, group, layout);
	else
		add_table(out, report, &group->functions, &layout);
}

static void add_filter(struct buffer *out, const char *option, const char *value)
{
	if (!value)
		return;
	buffer_printf(out, " %s '", option);
	text_add_printable(out, value);
	buffer_add_byte(out, '\'');
}

static void add_filters(struct buffer *out, const struct report_request *request)
{
	add_filter(out, "--thread", request->thread_glob);
	add_filter(out, "--focus", pattern_expression(request->focus));
	add_filter(out, "--ignore", pattern_expression(request->ignore));
}

static void add_heading(struct buffer *out, const struct report *report)
{
	const struct report_request *request = report->request;
	const struct tally *tally = report->tally;

	if (*tally->header.title) {
		text_add_printable(out, tally->header.title);
		buffer_add_byte(out, '\n');
	}
	about_add_extent(out, tally, request->type);
	buffer_add_byte(out, '\n');
	about_add_comments(out, tally, "Note: ");
	if (report->groups.count && (request->thread_glob || request->focus || request->ignore)) {
		buffer_add_text(out, "Left by");
		add_filters(out, request);
		buffer_printf(
			out, ": %s, %s. Shares below are of that.\n",
			wording_amount(report->selected, tally->header.types[request->type].unit)
				.text,
			wording_share(amount_share(report->selected, tally->totals[request->type]))
				.text);
	}
}

void report_add_text(struct buffer *out, const struct report *report, size_t columns)
{
	const struct report_request *request = report->request;

	add_heading(out, report);
	vec_each(group, &report->groups)
		add_group(out, report, group, columns);
	if (report->groups.count)
		return;
	buffer_add_byte(out, '\n');
	if (report->tally->totals[request->type]) {
		buffer_add_text(out, "No data collected: no stack is left by");
		add_filters(out, request);
	} else {
		about_add_no_data(out, report->tally, request->type);
	}
	buffer_add_text(out, ".\n");
}
