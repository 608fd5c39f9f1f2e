#include "profile/copies.h"

static void keep_type(struct catalog *catalog, struct value_type *type)
{
	type->name = catalog_text(catalog, type->name);
	type->unit = catalog_text(catalog, type->unit);
}

void header_copy_set(struct header_copy *copy, const struct profile_header *header)
{
	copy->header = *header;
	for (size_t i = 0; i < header->type_count; i++)
		keep_type(&copy->catalog, &copy->header.types[i]);
	keep_type(&copy->catalog, &copy->header.period_type);
	copy->header.title = catalog_text(&copy->catalog, header->title);
	if (header->main_mapping)
		copy->header.main_mapping = catalog_mapping(&copy->catalog, header->main_mapping);
}

void header_copy_deinit(struct header_copy *copy)
{
	catalog_deinit(&copy->catalog);
}

void footer_copy_set(struct footer_copy *copy, const struct profile_footer *footer)
{
	arena_deinit(&copy->arena);

	const char **comments = arena_alloc(&copy->arena, footer->comment_count * sizeof(char *));

	for (size_t i = 0; i < footer->comment_count; i++)
		comments[i] =
			arena_copy(&copy->arena, footer->comments[i], strlen(footer->comments[i]));
	copy->footer = *footer;
	copy->footer.comments = comments;
}

void footer_copy_deinit(struct footer_copy *copy)
{
	arena_deinit(&copy->arena);
}
