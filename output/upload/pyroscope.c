/* Pyroscope's /ingest, with the gzipped profile as the body. */
#include <ctype.h>
#include <inttypes.h>

#include "base/clock.h"
#include "base/text.h"
#include "output/upload/protocol.h"

static size_t column_named(const struct column_set *set, const char *name)
{
	size_t column = 0;

	while (column < set->count && strcmp(set->types[column].name, name) != 0)
		column++;
	return column;
}

static struct column_set only(const struct column_set *all, size_t column)
{
	return (struct column_set){ 1, { column }, { all->types[column] }, all->types[column] };
}

/* The server files a profile that has a "wall" column under wall, so CPU time travels alone. */
static size_t choose_columns(struct column_set sets[COLUMN_SETS_MAX])
{
	struct column_set all = sets[0];
	size_t cpu = column_named(&all, "cpu"), wall = column_named(&all, "wall");

	if (cpu == all.count || wall == all.count)
		return 1;
	sets[0] = only(&all, cpu);
	sets[1] = only(&all, wall);
	return 2;
}

static void add_url_encoded(struct buffer *out, const char *text)
{
	for (; *text; text++) {
		if ((isascii(*text) && isalnum(*text)) || strchr("-._", *text))
			buffer_add_byte(out, *text);
		else
			buffer_printf(out, "%%%02X", (uint8_t)*text);
	}
}

static void build_request(const struct piece *piece, struct request *request)
{
	AUTO(buffer_deinit) struct buffer name = { 0 };
	int64_t end_ns = piece->start_unix_ns + piece->duration_ns;
	char separator = '{';

	/* "service{key=value,...}" has no way to escape a comma or a brace. */
	protocol_add_name(&name, tags_find(&piece->tags, TAG_SERVICE, strlen(TAG_SERVICE)));
	vec_each(tag, &piece->tags) {
		buffer_add_byte(&name, separator);
		protocol_add_plain(&name, *tag, ",{}");
		separator = ',';
	}
	buffer_add_byte(&name, '}');
	buffer_add_text(&request->query, "?name=");
	add_url_encoded(&request->query, buffer_text(&name));
	buffer_printf(&request->query,
		      "&format=pprof&spyName=sampler&from=%" PRId64 "&until=%" PRId64,
		      piece->start_unix_ns / NS_PER_S, (end_ns + NS_PER_S - 1) / NS_PER_S);
	buffer_add_text(&request->content_type, "application/octet-stream");
	buffer_add(&request->body, piece->pprof.bytes, piece->pprof.size);
}

const struct protocol protocol_pyroscope = {
	.name = "pyroscope",
	.path = "/ingest",
	/* The server's defaults. Its rate limit lets no more than 2 MB through at once. */
	.limits = { .bytes = 1000000, .samples = 16000, .depth = 1000 },
	.choose_columns = choose_columns,
	.build_request = build_request,
};
