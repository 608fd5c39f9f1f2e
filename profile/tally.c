#include "profile/tally.h"

#include "base/text.h"
#include "profile/amount.h"
#include "profile/stack_tree.h"

struct whole_tally {
	struct tally public;
	size_t limit_bytes;
	struct stack_tree tree;
	struct catalog header_catalog; /* The tree's own is replaced when rare stacks merge. */
	VEC(char *) comments;
	char *rare_comment; /* NULL until they do. */
};

static struct whole_tally *whole(const struct tally *tally)
{
	return CONTAINER_OF(tally, struct whole_tally, public);
}

static struct tally *tally_of(struct sink *sink)
{
	return CONTAINER_OF(sink, struct tally, sink);
}

static struct value_type type_copy(struct catalog *catalog, struct value_type type)
{
	return (struct value_type){ catalog_text(catalog, type.name),
				    catalog_text(catalog, type.unit) };
}

static bool tally_begin(struct sink *sink, const struct profile_header *header, struct error *err)
{
	struct tally *tally = tally_of(sink);
	struct catalog *catalog = &whole(tally)->header_catalog;

	(void)err;
	tally->header = *header;
	for (size_t i = 0; i < header->type_count; i++)
		tally->header.types[i] = type_copy(catalog, header->types[i]);
	tally->header.period_type = type_copy(catalog, header->period_type);
	tally->header.title = catalog_text(catalog, header->title);
	if (header->main_mapping)
		tally->header.main_mapping = catalog_mapping(catalog, header->main_mapping);
	whole(tally)->tree.type_count = header->type_count;
	return true;
}

static void add_comment(struct whole_tally *tally, const char *comment)
{
	vec_push(&tally->comments, xstrdup(comment));
	tally->public.footer.comments = (const char *const *)tally->comments.items;
	tally->public.footer.comment_count = tally->comments.count;
}

static void drop_comments(struct whole_tally *tally)
{
	vec_each(comment, &tally->comments)
		free(*comment);
	tally->comments.count = 0;
}

static void stay_within_limit(struct whole_tally *tally)
{
	if (stack_tree_size_bytes(&tally->tree) <= tally->limit_bytes)
		return;
	/* Well below the limit, so that this is seldom needed. */
	if (!stack_tree_shrink(&tally->tree, tally->limit_bytes / 2) || tally->rare_comment)
		return;
	tally->rare_comment = xasprintf(
		"to stay within %s of memory, rare stacks and threads were merged into " FRAME_RARE
		" and " THREAD_RARE "; the totals are exact",
		text_size(tally->limit_bytes).text);
	add_comment(tally, tally->rare_comment);
}

static bool tally_sample(struct sink *sink, const struct sample *sample, struct error *err)
{
	struct tally *tally = tally_of(sink);

	(void)err;
	amounts_add(tally->totals, sample->values, tally->header.type_count);
	stack_tree_add(&whole(tally)->tree, sample);
	stay_within_limit(whole(tally));
	return true;
}

static bool tally_take_footer(struct sink *sink, const struct profile_footer *footer,
			      struct error *err)
{
	struct whole_tally *tally = whole(tally_of(sink));

	(void)err;
	drop_comments(tally);
	tally->public.footer = *footer;
	tally->public.footer.comments = NULL;
	tally->public.footer.comment_count = 0;
	for (size_t i = 0; i < footer->comment_count; i++)
		add_comment(tally, footer->comments[i]);
	if (tally->rare_comment)
		add_comment(tally, tally->rare_comment);
	return true;
}

static void tally_destroy_sink(struct sink *sink)
{
	tally_destroy(tally_of(sink));
}

struct tally *tally_create(size_t limit_bytes)
{
	struct whole_tally *tally = xcalloc(1, sizeof(*tally));

	tally->limit_bytes = limit_bytes;
	tally->public.header = (struct profile_header){ .period_type = { "", "" }, .title = "" };
	tally->public.sink = (struct sink){ .begin = tally_begin,
					    .sample = tally_sample,
					    .flush = tally_take_footer,
					    .end = tally_take_footer,
					    .destroy = tally_destroy_sink };
	return &tally->public;
}

void tally_destroy(struct tally *tally)
{
	if (!tally)
		return;

	struct whole_tally *owner = whole(tally);

	stack_tree_deinit(&owner->tree);
	catalog_deinit(&owner->header_catalog);
	drop_comments(owner);
	vec_deinit(&owner->comments);
	free(owner->rare_comment);
	free(owner);
}

void tally_cleanup(struct tally **tally)
{
	tally_destroy(TAKE(*tally));
}

size_t tally_size_bytes(const struct tally *tally)
{
	return stack_tree_size_bytes(&whole(tally)->tree);
}

bool tally_next(const struct tally *tally, struct tally_cursor *cursor, struct sample *sample_out)
{
	const struct stack_tree *tree = &whole(tally)->tree;

	if (cursor->next >= tree->entries.count)
		return false;
	*sample_out = stack_tree_sample(tree, cursor->next++, &cursor->frames);
	return true;
}

void tally_cursor_deinit(struct tally_cursor *cursor)
{
	vec_deinit(&cursor->frames);
}

bool tally_replay(const struct tally *tally, struct sink *sink, struct error *err)
{
	AUTO(tally_cursor_deinit) struct tally_cursor cursor = { 0 };
	struct sample sample;

	if (!sink->begin(sink, &tally->header, err))
		return false;
	while (tally_next(tally, &cursor, &sample)) {
		if (!sink->sample(sink, &sample, err))
			return false;
	}
	return sink->end(sink, &tally->footer, err);
}
