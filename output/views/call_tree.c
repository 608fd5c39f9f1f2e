#include "output/views/call_tree.h"

#include <math.h>

#include "profile/amount.h"

static uint32_t frame_index(struct call_tree *tree, struct frame frame)
{
	bool is_outermost = frame.line == &frame.location->lines[frame.location->line_count - 1];
	uint64_t digest = 2 * frame_digest(frame, tree->by_line) + is_outermost;
	uint32_t number = map_get(&tree->frames_by_digest, digest);

	if (number)
		return number - 1;

	uint64_t key = frame_key(frame, tree->by_line) + (tree->by_line ? frame_style(frame) : 0);

	number = map_get(&tree->frames_by_key, key);
	if (!number) {
		vec_push(&tree->frames, frame);
		number = tree->frames.count;
		map_put(&tree->frames_by_key, key, number);
	}
	map_put(&tree->frames_by_digest, digest, number);
	return number - 1;
}

static uint32_t child_of(struct call_tree *tree, uint32_t parent, struct frame frame)
{
	uint32_t index = frame_index(tree, frame);
	uint64_t pair = (uint64_t)parent << 32 | index;
	uint32_t child = map_get(&tree->nodes_by_pair, pair);

	if (child)
		return child;
	child = tree->nodes.count;
	vec_push(&tree->nodes, { .parent = parent,
				 .frame = index,
				 .style = frame_style(frame),
				 .depth = tree->nodes.items[parent].depth + 1 });
	map_put(&tree->nodes_by_pair, pair, child);
	return child;
}

uint32_t call_tree_add(struct call_tree *tree, const struct sample *sample, int64_t value)
{
	uint32_t node = CALL_ROOT;

	vec_extend_to(&tree->nodes, 1);
	for (size_t i = sample->depth; i--;) {
		const struct location *location = sample->frames[i];

		for (size_t line = location->line_count; line--;)
			node = child_of(tree, node,
					(struct frame){ location, &location->lines[line] });
	}
	tree->nodes.items[node].own = amount_sum(tree->nodes.items[node].own, value);
	return node;
}

struct ranked_node {
	int64_t rank;
	const char *name;
	uint32_t index;
};

static int compare_ranked(const void *left, const void *right)
{
	const struct ranked_node *a = left, *b = right;

	return COMPARE(b->rank, a->rank) ?: strcmp(a->name, b->name) ?: COMPARE(a->index, b->index);
}

static void sum_totals(struct call_tree *tree)
{
	struct call_node *nodes = tree->nodes.items;

	vec_each(node, &tree->nodes) {
		node->total = node->own;
		node->first_child = node->next_sibling = CALL_ROOT;
	}
	for (size_t i = tree->nodes.count; --i;)
		nodes[nodes[i].parent].total =
			amount_sum(nodes[nodes[i].parent].total, nodes[i].total);
}

void call_tree_arrange(struct call_tree *tree, enum call_order order, double least_share)
{
	VEC(struct ranked_node) ranked = { 0 };

	vec_extend_to(&tree->nodes, 1);
	sum_totals(tree);

	struct call_node *nodes = tree->nodes.items;
	double least = least_share * fabs((double)nodes[CALL_ROOT].total);

	for (uint32_t i = 1; i < tree->nodes.count; i++) {
		int64_t size = llabs(nodes[i].total);

		if (size && (double)size >= least)
			vec_push(&ranked, { order == CALLS_BY_TOTAL ? size : 0,
					    frame_name(call_tree_frame(tree, i)), i });
	}
	vec_sort(&ranked, compare_ranked);
	while (ranked.count) {
		uint32_t index = ranked.items[--ranked.count].index;
		struct call_node *parent = &nodes[nodes[index].parent];

		nodes[index].next_sibling = parent->first_child;
		parent->first_child = index;
	}
	vec_deinit(&ranked);
}

uint32_t call_tree_next(const struct call_tree *tree, uint32_t node)
{
	const struct call_node *nodes = tree->nodes.items;

	if (nodes[node].first_child)
		return nodes[node].first_child;
	while (node != CALL_ROOT && !nodes[node].next_sibling)
		node = nodes[node].parent;
	return nodes[node].next_sibling;
}

void call_tree_deinit(struct call_tree *tree)
{
	vec_deinit(&tree->nodes);
	vec_deinit(&tree->frames);
	map_deinit(&tree->nodes_by_pair);
	map_deinit(&tree->frames_by_key);
	map_deinit(&tree->frames_by_digest);
}
