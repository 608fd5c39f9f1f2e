#include "profile/stack_tree.h"

#include <math.h>

#include "profile/amount.h"
#include "profile/tally.h"

enum {
	WEIGHT_CLASSES = 64,
	FEWEST_TO_SHRINK = 16, /* Nodes and label sets. */
};

static uint32_t node_below(struct stack_tree *tree, uint32_t parent,
			   const struct location *location)
{
	uint64_t above = parent ? tree->nodes.items[parent - 1].digest : 0;
	uint64_t digest = hash_combine(above, location->digest);
	uint32_t node = map_get(&tree->nodes_by_digest, digest);

	if (node)
		return node;
	vec_push(&tree->nodes, { catalog_adopt(&tree->catalog, location), digest, parent });
	map_put(&tree->nodes_by_digest, digest, tree->nodes.count);
	return tree->nodes.count;
}

static uint32_t node_of(struct stack_tree *tree, const struct sample *sample)
{
	uint64_t digest = 0;

	for (size_t i = sample->depth; i--;)
		digest = hash_combine(digest, sample->frames[i]->digest);

	uint32_t node = map_get(&tree->nodes_by_digest, digest);

	if (node)
		return node;
	for (size_t i = sample->depth; i--;)
		node = node_below(tree, node, sample->frames[i]);
	return node;
}

static uint64_t label_digest(const struct label *label)
{
	uint64_t digest = hash_combine(hash_text(label->key), label->number);

	digest = hash_combine(digest, label->text ? hash_text(label->text) + 1 : 0);
	return hash_combine(digest, label->unit ? hash_text(label->unit) + 1 : 0);
}

static const char *kept_text(struct stack_tree *tree, const char *text)
{
	return text ? catalog_text(&tree->catalog, text) : NULL;
}

static uint32_t label_set_of(struct stack_tree *tree, const struct label *labels, size_t count)
{
	uint64_t digest = 0;

	for (size_t i = 0; i < count; i++)
		digest += label_digest(&labels[i]); /* Their order does not matter. */

	uint32_t set = map_get(&tree->label_sets_by_digest, digest);

	if (set)
		return set;

	struct label *kept = arena_alloc(&tree->catalog.arena, count * sizeof(*kept));

	for (size_t i = 0; i < count; i++)
		kept[i] = (struct label){ .key = kept_text(tree, labels[i].key),
					  .text = kept_text(tree, labels[i].text),
					  .number = labels[i].number,
					  .unit = kept_text(tree, labels[i].unit) };
	vec_push(&tree->label_sets, { kept, count });
	map_put(&tree->label_sets_by_digest, digest, tree->label_sets.count);
	return tree->label_sets.count;
}

static int64_t *values_of(const struct stack_tree *tree, size_t index)
{
	return tree->values.items + index * tree->type_count;
}

static void add_values(struct stack_tree *tree, struct stack_entry entry, const int64_t *values)
{
	uint64_t pair = (uint64_t)entry.node << 32 | entry.label_set;
	size_t number = map_get(&tree->entries_by_pair, pair);

	if (!number) {
		vec_push(&tree->entries, entry);
		number = tree->entries.count;
		vec_extend_to(&tree->values, number * tree->type_count);
		map_put(&tree->entries_by_pair, pair, number);
	}
	amounts_add(values_of(tree, number - 1), values, tree->type_count);
}

void stack_tree_add(struct stack_tree *tree, const struct sample *sample)
{
	struct stack_entry entry = { node_of(tree, sample),
				     label_set_of(tree, sample->labels, sample->label_count) };

	add_values(tree, entry, sample->values);
}

struct sample stack_tree_sample(const struct stack_tree *tree, size_t index, frame_list *frames)
{
	struct stack_entry entry = tree->entries.items[index];
	struct label_set set = tree->label_sets.items[entry.label_set - 1];

	frames->count = 0;
	for (uint32_t node = entry.node; node; node = tree->nodes.items[node - 1].parent)
		vec_push(frames, tree->nodes.items[node - 1].location);
	return (struct sample){ .frames = frames->items,
				.depth = frames->count,
				.values = values_of(tree, index),
				.labels = set.labels,
				.label_count = set.count,
				.time_ns = SAMPLE_NO_TIME };
}

size_t stack_tree_size_bytes(const struct stack_tree *tree)
{
	size_t slots = tree->nodes_by_digest.capacity + tree->label_sets_by_digest.capacity +
		       tree->entries_by_pair.capacity;

	return tree->nodes.capacity * sizeof(struct stack_node) +
	       tree->label_sets.capacity * sizeof(struct label_set) +
	       tree->entries.capacity * sizeof(struct stack_entry) +
	       tree->values.capacity * sizeof(int64_t) + slots * sizeof(struct map_slot) +
	       catalog_size_bytes(&tree->catalog);
}

/* Fills in, by number, how much of the profile passes through each node and has each label set. */
static void weigh(const struct stack_tree *tree, double *nodes_out, double *sets_out)
{
	int64_t wholes[VALUES_MAX] = { 0 };

	for (size_t i = 0; i < tree->values.count; i++)
		wholes[i % tree->type_count] =
			amount_sum(wholes[i % tree->type_count], llabs(tree->values.items[i]));
	for (size_t i = 0; i < tree->entries.count; i++) {
		double weight = amounts_weight(values_of(tree, i), wholes, tree->type_count);

		nodes_out[tree->entries.items[i].node] += weight;
		sets_out[tree->entries.items[i].label_set] += weight;
	}
	for (size_t node = tree->nodes.count; node; node--)
		nodes_out[tree->nodes.items[node - 1].parent] += nodes_out[node];
}

/* A power of two that at most a quarter of the weights reach. */
static double least_common_weight(const double *weights, size_t count)
{
	size_t counts[WEIGHT_CLASSES] = { 0 }, reaching = 0;
	int halvings = 0;

	for (size_t i = 0; i < count; i++) {
		if (weights[i] > 0)
			counts[MIN(MAX(-ilogb(weights[i]), 0), WEIGHT_CLASSES - 1)]++;
	}
	while (halvings < WEIGHT_CLASSES && (reaching += counts[halvings]) <= count / 4)
		halvings++;
	return halvings ? ldexp(1, 1 - halvings) : INFINITY;
}

/* Rare threads first merge within their process and, if that is still rare, across processes. */
static uint32_t rare_label_set(struct stack_tree *tree, struct label_set set)
{
	static const char *const kept_keys[] = { LABEL_PID, LABEL_PROCESS_NAME };
	const struct label *thread = labels_find(set.labels, set.count, LABEL_THREAD_NAME);
	bool was_rare = thread && thread->text && strcmp(thread->text, THREAD_RARE) == 0;
	struct label labels[1 + ARRAY_SIZE(kept_keys)] = { { LABEL_THREAD_NAME,
							     .text = THREAD_RARE } };
	size_t count = 1;

	for (size_t i = 0; i < ARRAY_SIZE(kept_keys) && !was_rare; i++) {
		const struct label *label = labels_find(set.labels, set.count, kept_keys[i]);

		if (label)
			labels[count++] = *label;
	}
	return label_set_of(tree, labels, count);
}

static void merge_rare(const struct stack_tree *old, struct stack_tree *tree)
{
	size_t count = old->nodes.count + old->label_sets.count + 2;
	AUTO_FREE double *node_weights = xcalloc(count, sizeof(double));
	double *set_weights = node_weights + old->nodes.count + 1;
	/* A common node's new number; for a rare one, that of its nearest common caller. */
	AUTO_FREE uint32_t *moved = xcalloc(old->nodes.count + 1, sizeof(*moved));
	const struct location *rare = catalog_named(&tree->catalog, FRAME_RARE, NULL);

	weigh(old, node_weights, set_weights);

	double least = least_common_weight(node_weights, count);

	for (size_t number = 1; number <= old->nodes.count; number++) {
		const struct stack_node *node = &old->nodes.items[number - 1];

		moved[number] = moved[node->parent];
		if (node_weights[number] >= least)
			moved[number] = node_below(tree, moved[number], node->location);
	}
	for (size_t i = 0; i < old->entries.count; i++) {
		struct stack_entry was = old->entries.items[i], entry = { .node = moved[was.node] };
		struct label_set set = old->label_sets.items[was.label_set - 1];

		if (node_weights[was.node] < least)
			entry.node = node_below(tree, entry.node, rare);
		entry.label_set = set_weights[was.label_set] < least
					  ? rare_label_set(tree, set)
					  : label_set_of(tree, set.labels, set.count);
		add_values(tree, entry, values_of(old, i));
	}
}

bool stack_tree_shrink(struct stack_tree *tree, size_t size_bytes)
{
	bool changed = false;

	while (stack_tree_size_bytes(tree) > size_bytes &&
	       tree->nodes.count + tree->label_sets.count >= FEWEST_TO_SHRINK) {
		struct stack_tree smaller = { .type_count = tree->type_count };

		merge_rare(tree, &smaller);
		stack_tree_deinit(tree);
		*tree = smaller;
		changed = true;
	}
	return changed;
}

void stack_tree_deinit(struct stack_tree *tree)
{
	vec_deinit(&tree->nodes);
	vec_deinit(&tree->label_sets);
	vec_deinit(&tree->entries);
	vec_deinit(&tree->values);
	map_deinit(&tree->nodes_by_digest);
	map_deinit(&tree->label_sets_by_digest);
	map_deinit(&tree->entries_by_pair);
	catalog_deinit(&tree->catalog);
}
