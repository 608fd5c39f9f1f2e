/* The inside of a tally: stacks that share their common callers, and sets of labels. */
#pragma once

#include "profile/sample.h"

/* Nodes and label sets are numbered from 1; node 0 is above every root. */
struct stack_node {
	const struct location *location;
	uint64_t digest; /* Of the whole path from the root. */
	uint32_t parent; /* Lower than its own number. */
};

struct label_set {
	const struct label *labels;
	size_t count;
};

struct stack_entry {
	uint32_t node, label_set;
};

/* `{ .type_count = N }` is an empty tree. */
struct stack_tree {
	size_t type_count;
	VEC(struct stack_node) nodes;
	VEC(struct label_set) label_sets;
	VEC(struct stack_entry) entries;
	VEC(int64_t) values; /* `type_count` for each entry. */
	struct map nodes_by_digest, label_sets_by_digest, entries_by_pair;
	struct catalog catalog;
};

void stack_tree_add(struct stack_tree *tree, const struct sample *sample);

/* The entry with this index. Its stack is put in `frames`. */
struct sample stack_tree_sample(const struct stack_tree *tree, size_t index, frame_list *frames);

size_t stack_tree_size_bytes(const struct stack_tree *tree);

/* Merges what is rare until the tree is this small or nearly empty. False if nothing changed. */
bool stack_tree_shrink(struct stack_tree *tree, size_t size_bytes);

void stack_tree_deinit(struct stack_tree *tree);
