#include "output/hotspots.h"

#include "output/views/function_text.h"

struct hotspots {
	struct sink sink;
	struct function_table table;
	char *units[VALUES_MAX];
	size_t limit_bytes;
	bool has_forgotten;
};

static bool hotspots_begin(struct sink *sink, const struct profile_header *header,
			   struct error *err)
{
	struct hotspots *hotspots = CONTAINER_OF(sink, struct hotspots, sink);

	(void)err;
	hotspots->table.type_count = header->type_count;
	for (size_t i = 0; i < header->type_count; i++)
		hotspots->units[i] = xstrdup(header->types[i].unit);
	return true;
}

static bool hotspots_sample(struct sink *sink, const struct sample *sample, struct error *err)
{
	struct hotspots *hotspots = CONTAINER_OF(sink, struct hotspots, sink);

	(void)err;
	function_table_add(&hotspots->table, sample);
	while (hotspots->table.size_bytes > hotspots->limit_bytes) {
		function_table_keep(&hotspots->table, hotspots->table.rows.count / 2);
		hotspots->has_forgotten = true;
	}
	return true;
}

static bool hotspots_end(struct sink *sink, const struct profile_footer *footer, struct error *err)
{
	(void)sink, (void)footer, (void)err;
	return true;
}

static void hotspots_destroy(struct sink *sink)
{
	struct hotspots *hotspots = CONTAINER_OF(sink, struct hotspots, sink);

	function_table_deinit(&hotspots->table);
	for (size_t i = 0; i < VALUES_MAX; i++)
		free(hotspots->units[i]);
	free(hotspots);
}

struct sink *hotspots_create(size_t limit_bytes)
{
	struct hotspots *hotspots = xcalloc(1, sizeof(*hotspots));

	hotspots->sink = (struct sink){ .begin = hotspots_begin,
					.sample = hotspots_sample,
					.end = hotspots_end,
					.destroy = hotspots_destroy };
	hotspots->limit_bytes = limit_bytes;
	return &hotspots->sink;
}

void hotspots_add_table(const struct sink *sink, size_t type, size_t rows, size_t columns,
			struct buffer *out)
{
	const struct hotspots *hotspots = CONTAINER_OF(sink, struct hotspots, sink);
	struct function_table table = hotspots->table; /* Shares the rows, whose order is free. */
	size_t count = 0;

	function_table_sort(&table, type, ORDER_BY_OWN);
	while (count < MIN(rows, table.rows.count) && table.rows.items[count]->own[type])
		count++;
	if (!count)
		return;
	function_text_add(out, &table, count,
			  &(struct table_layout){ .type = type,
						  .unit = hotspots->units[type],
						  .whole = table.totals[type],
						  .columns = columns,
						  .heading = "Function" });
	if (hotspots->has_forgotten)
		buffer_add_text(out, "  (Lower bounds: there were too many functions to keep count "
				     "of all.)\n");
}
