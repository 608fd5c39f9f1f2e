/* The Datadog agent's profiling proxy: a multipart form with an event and the profile. */
#include <inttypes.h>

#include "base/clock.h"
#include "base/text.h"
#include "output/upload/protocol.h"
#include "version.h"

#define ATTACHMENT "profile.pprof"

/* The names that Datadog's own profilers give these columns. */
static size_t choose_columns(struct column_set sets[COLUMN_SETS_MAX])
{
	for (struct value_type *type = sets->types; type < sets->types + sets->count; type++) {
		if (strcmp(type->name, "cpu") == 0)
			type->name = "cpu-time";
		else if (strcmp(type->name, "wall") == 0)
			type->name = "wall-time";
	}
	return 1;
}

static void add_time(struct buffer *out, const char *key, int64_t unix_ns)
{
	struct timespec time = timespec_from_ns(MAX(unix_ns, 0));
	char text[64];

	strftime(text, sizeof(text), "%FT%T", gmtime_r(&time.tv_sec, &(struct tm){ 0 }));
	buffer_printf(out, "\"%s\":\"%s.%09ldZ\",", key, text, time.tv_nsec);
}

static void add_event(struct buffer *out, const struct piece *piece)
{
	AUTO(buffer_deinit) struct buffer tags = { 0 };

	buffer_add_text(&tags, "language:native,profiler_version:" SAMPLER_VERSION);
	vec_each(tag, &piece->tags) {
		const char *equals = strchr(*tag, '=');

		if (text_starts_with(*tag, TAG_SERVICE "="))
			buffer_add_text(&tags, ",service:");
		else
			buffer_printf(&tags, ",%.*s:", (int)(equals - *tag), *tag);
		protocol_add_plain(&tags, equals + 1, ",");
	}
	buffer_add_text(out, "{\"version\":\"4\",\"family\":\"native\",");
	add_time(out, "start", piece->start_unix_ns);
	add_time(out, "end", piece->start_unix_ns + piece->duration_ns);
	buffer_add_text(out, "\"attachments\":[\"" ATTACHMENT "\"],\"tags_profiler\":");
	text_add_json(out, buffer_text(&tags));
	buffer_add_byte(out, '}');
}

static void begin_part(struct buffer *body, const char *boundary, const char *name,
		       const char *file_name, const char *type)
{
	buffer_printf(body,
		      "%s--%s\r\nContent-Disposition: form-data; name=\"%s\"; filename=\"%s\"\r\n"
		      "Content-Type: %s\r\n\r\n",
		      body->size ? "\r\n" : "", boundary, name, file_name, type);
}

static void build_request(const struct piece *piece, struct request *request)
{
	/* A profile cannot hold its own hash, and the event has no line break. */
	AUTO_FREE char *boundary =
		xasprintf("sampler-%016" PRIx64, hash_bytes(piece->pprof.bytes, piece->pprof.size));
	struct buffer *body = &request->body;

	buffer_printf(&request->content_type, "multipart/form-data; boundary=%s", boundary);
	begin_part(body, boundary, "event", "event.json", "application/json");
	add_event(body, piece);
	begin_part(body, boundary, ATTACHMENT, ATTACHMENT, "application/octet-stream");
	buffer_add(body, piece->pprof.bytes, piece->pprof.size);
	buffer_printf(body, "\r\n--%s--\r\n", boundary);
}

const struct protocol protocol_datadog = {
	.name = "datadog",
	.path = "/profiling/v1/input",
	.limits = { .bytes = 8 << 20, .samples = SIZE_MAX, .depth = SIZE_MAX },
	.choose_columns = choose_columns,
	.build_request = build_request,
};
