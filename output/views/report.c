#include "output/views/report.h"

#include <fnmatch.h>

#include "profile/amount.h"

static bool is_selected(const struct report_request *request, const struct sample *sample)
{
	return sample->values[request->type] &&
	       (!request->thread_glob ||
		!fnmatch(request->thread_glob, origin_of(sample).thread_name, 0)) &&
	       (!request->focus || pattern_is_in_stack(request->focus, sample)) &&
	       (!request->ignore || !pattern_is_in_stack(request->ignore, sample));
}

static struct report_group *group_of(struct report *report, struct map *numbers,
				     const struct sample *sample)
{
	const struct report_request *request = report->request;
	struct origin origin = origin_of(sample);
	uint64_t key = request->grouping == GROUP_BY_THREAD    ? origin_thread_key(&origin)
		       : request->grouping == GROUP_BY_PROCESS ? origin_process_key(&origin)
							       : 0;

	if (!map_get(numbers, key)) {
		struct function_table empty = { .type_count = report->tally->header.type_count,
						.by_line = request->by_line };

		vec_push(
			&report->groups,
			{ .functions = empty, .callers = empty, .tree.by_line = request->by_line });
		map_put(numbers, key, report->groups.count);
	}

	struct report_group *group = &report->groups.items[map_get(numbers, key) - 1];

	group->origin = origin;
	return group;
}

static void group_add(struct report_group *group, const struct report_request *request,
		      const struct sample *sample)
{
	group->total = amount_sum(group->total, sample->values[request->type]);
	if (request->tree) {
		call_tree_add(&group->tree, sample, sample->values[request->type]);
		return;
	}
	function_table_add(&group->functions, sample);
	if (request->callers)
		function_table_add_callers(&group->callers, sample,
					   pattern_as_test(request->callers));
}

static bool is_subject(const struct function_row *row, const void *pattern)
{
	return pattern_matches(pattern, row->name);
}

static void group_finish(struct report_group *group, const struct report_request *request)
{
	if (request->callers)
		function_table_filter(&group->functions, is_subject, request->callers);
	function_table_sort(&group->functions, request->type, request->order);
	function_table_sort(&group->callers, request->type, ORDER_BY_TOTAL);
	call_tree_arrange(&group->tree, CALLS_BY_TOTAL, request->least_share);
}

static int compare_groups(const void *left, const void *right)
{
	const struct report_group *a = left, *b = right;

	return COMPARE(b->total, a->total) ?: COMPARE(a->origin.pid, b->origin.pid) ?:
		COMPARE(a->origin.tid, b->origin.tid) ?:
		strcmp(a->origin.thread_name, b->origin.thread_name);
}

struct report report_compute(const struct tally *tally, const struct report_request *request)
{
	AUTO(tally_cursor_deinit) struct tally_cursor cursor = { 0 };
	AUTO(map_deinit) struct map group_numbers = { 0 };
	struct report report = { .tally = tally, .request = request };
	struct sample sample;

	while (tally_next(tally, &cursor, &sample)) {
		if (!is_selected(request, &sample))
			continue;
		report.selected = amount_sum(report.selected, sample.values[request->type]);
		group_add(group_of(&report, &group_numbers, &sample), request, &sample);
	}
	vec_each(group, &report.groups)
		group_finish(group, request);
	vec_sort(&report.groups, compare_groups);
	return report;
}

void report_deinit(struct report *report)
{
	vec_each(group, &report->groups) {
		function_table_deinit(&group->functions);
		function_table_deinit(&group->callers);
		call_tree_deinit(&group->tree);
	}
	vec_deinit(&report->groups);
}
