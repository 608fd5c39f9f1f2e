/* Stacks merged from the root down, by function or by line, with one value. It prints nothing. */
#pragma once

#include "output/views/frame.h"

enum {
	CALL_ROOT = 0 /* The node above all stacks. It has no frame, and is nobody's child. */
};

struct call_node {
	uint32_t parent; /* Lower than its own index. */
	uint32_t frame;	 /* An index into `frames`. */
	uint32_t depth;
	enum frame_style style; /* Of the first call here: elsewhere it may be inlined. */
	int64_t own;

	/* Set by call_tree_arrange(). CALL_ROOT means none. */
	int64_t total;
	uint32_t first_child, next_sibling;
};

/* `{ 0 }` is an empty tree by function. It points at the samples' locations: they must stay. */
struct call_tree {
	bool by_line;
	VEC(struct call_node) nodes;
	VEC(struct frame) frames; /* The first seen of each function, or of each line and style. */
	struct map nodes_by_pair, frames_by_key, frames_by_digest;
};

/* Adds `value` to the node of the sample's leaf, and returns that node's index. */
uint32_t call_tree_add(struct call_tree *tree, const struct sample *sample, int64_t value);

enum call_order {
	CALLS_BY_NAME,
	CALLS_BY_TOTAL,
};

/* Sums the totals, and links the nodes that have at least this share of the root's. */
void call_tree_arrange(struct call_tree *tree, enum call_order order, double least_share);

/* The linked node after this one, callers before their callees; CALL_ROOT after the last. */
uint32_t call_tree_next(const struct call_tree *tree, uint32_t node);

static inline struct frame call_tree_frame(const struct call_tree *tree, uint32_t node)
{
	return tree->frames.items[tree->nodes.items[node].frame];
}

void call_tree_deinit(struct call_tree *tree);
