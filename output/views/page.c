#include "output/views/page.h"

#include "output/views/page_data.h"
#include "page_sources.h"

#define DATA_MARK "@DATA@"

static void add_page(struct buffer *out, const struct comparison *comparison)
{
	const char *source = (const char *)page_source, *mark = strstr(source, DATA_MARK);

	buffer_add(out, source, mark - source);
	page_data_add(out, comparison);
	buffer_add_text(out, mark + strlen(DATA_MARK));
}

void page_add(struct buffer *out, const struct tally *tally)
{
	struct comparison alone = { .tallies[AFTER] = tally,
				    .names[AFTER] = "",
				    .column_count = tally->header.type_count,
				    .shown = tally->footer.default_type };

	for (size_t i = 0; i < alone.column_count; i++)
		alone.columns[i] = (struct shared_column){ .types[AFTER] = i, .scale = 1 };
	add_page(out, &alone);
}

void page_add_comparison(struct buffer *out, const struct comparison *comparison)
{
	add_page(out, comparison);
}
