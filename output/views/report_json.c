/* A report for scripts. docs/viewing.md describes the members. */
#include <inttypes.h>

#include "base/text.h"
#include "output/views/about.h"
#include "output/views/report.h"

void report_add_row_json(struct buffer *out, const struct function_row *row)
{
	json_add_member(out, "name", row->name);
	json_add_next_member(out, "module", row->module);
	json_add_next_member(out, "file", row->file);
	buffer_printf(out, ",\"line\":%" PRId64, row->line);
}

static void add_values(struct buffer *out, int64_t own, int64_t total)
{
	buffer_printf(out, ",\"own\":%" PRId64 ",\"total\":%" PRId64 "}", own, total);
}

static void add_table(struct buffer *out, const char *key, const struct function_table *table,
		      const struct report_request *request)
{
	buffer_printf(out, ",\"%s\":[", key);
	for (size_t i = 0; i < MIN(table->rows.count, request->rows); i++) {
		const struct function_row *row = table->rows.items[i];

		buffer_add_text(out, i ? ",\n{" : "\n{");
		report_add_row_json(out, row);
		add_values(out, row->own[request->type], row->total[request->type]);
	}
	buffer_add_byte(out, ']');
}

/* A flat list, as JSON parsers refuse the nesting that a deep stack would need. */
static void add_tree(struct buffer *out, const struct call_tree *tree)
{
	const char *separator = "";

	buffer_add_text(out, ",\"tree\":[");
	for (uint32_t i = CALL_ROOT; (i = call_tree_next(tree, i)); separator = ",") {
		const struct call_node *node = &tree->nodes.items[i];
		struct frame frame = call_tree_frame(tree, i);
		const struct function *function = frame.line->function;
		AUTO_FREE char *module = frame_module(frame);
		struct function_row row = {
			.name = (char *)function->name,
			.module = module,
			.file = (char *)function->file,
			.line = tree->by_line ? frame.line->number : function->start_line,
		};

		buffer_printf(out, "%s\n{\"depth\":%" PRIu32 ",", separator, node->depth - 1);
		report_add_row_json(out, &row);
		add_values(out, node->own, node->total);
	}
	buffer_add_byte(out, ']');
}

static void add_contents(struct buffer *out, const struct report_group *group,
			 const struct report_request *request)
{
	if (request->tree)
		add_tree(out, &group->tree);
	else
		add_table(out, "functions", &group->functions, request);
	if (request->callers)
		add_table(out, "callers", &group->callers, request);
}

static void add_groups(struct buffer *out, const struct report *report)
{
	buffer_add_text(out, ",\"groups\":[");
	vec_each(group, &report->groups) {
		buffer_printf(out, "%s\n{\"pid\":%" PRId64 ",",
			      group == report->groups.items ? "" : ",", group->origin.pid);
		json_add_member(out, "process_name", group->origin.process_name);
		if (report->request->grouping == GROUP_BY_THREAD) {
			buffer_printf(out, ",\"tid\":%" PRId64 ",", group->origin.tid);
			json_add_member(out, "thread_name", group->origin.thread_name);
		}
		buffer_printf(out, ",\"total\":%" PRId64, group->total);
		add_contents(out, group, report->request);
		buffer_add_byte(out, '}');
	}
	buffer_add_byte(out, ']');
}

void report_add_json(struct buffer *out, const struct report *report)
{
	const struct report_request *request = report->request;

	buffer_add_byte(out, '{');
	about_add_json(out, report->tally);
	buffer_add_text(out, ",\"value\":{");
	about_add_type_json(out, &report->tally->header.types[request->type]);
	buffer_printf(out, "},\"total\":%" PRId64 ",\"selected\":%" PRId64,
		      report->tally->totals[request->type], report->selected);
	if (request->grouping != GROUP_NONE) {
		add_groups(out, report);
	} else if (report->groups.count) {
		add_contents(out, report->groups.items, request);
	} else {
		AUTO(call_tree_deinit) struct call_tree tree = { 0 };

		call_tree_arrange(&tree, CALLS_BY_TOTAL, 0);
		add_contents(out, &(struct report_group){ .tree = tree }, request);
	}
	buffer_add_text(out, "}\n");
}
