/* Parca's WriteRaw, as JSON through its HTTP gateway. */
#include "base/text.h"
#include "output/upload/protocol.h"

static void add_base64(struct buffer *out, const struct buffer *data)
{
	static const char digits[] =
		"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

	for (size_t at = 0; at < data->size; at += 3) {
		size_t count = MIN(data->size - at, 3);
		uint32_t group = 0;

		for (size_t i = 0; i < count; i++)
			group |= (uint32_t)(uint8_t)data->bytes[at + i] << (16 - 8 * i);
		for (size_t i = 0; i < 4; i++)
			buffer_add_byte(out, i <= count ? digits[group >> (18 - 6 * i) & 63] : '=');
	}
}

static void build_request(const struct piece *piece, struct request *request)
{
	struct buffer *body = &request->body;

	buffer_add_text(&request->content_type, "application/json");
	buffer_add_text(body, "{\"normalized\":true,\"series\":[{\"labels\":{\"labels\":["
			      "{\"name\":\"__name__\",\"value\":\"sampler\"}");
	vec_each(tag, &piece->tags) {
		const char *equals = strchr(*tag, '=');

		buffer_printf(body, ",{\"name\":\"%.*s\",\"value\":", (int)(equals - *tag), *tag);
		text_add_json(body, equals + 1);
		buffer_add_byte(body, '}');
	}
	buffer_add_text(body, "]},\"samples\":[{\"rawProfile\":\"");
	add_base64(body, &piece->pprof);
	buffer_add_text(body, "\"}]}]}");
}

const struct protocol protocol_parca = {
	.name = "parca",
	.path = "/api/profiles/writeraw",
	.limits = { .bytes = 16 << 20, .samples = SIZE_MAX, .depth = SIZE_MAX },
	.build_request = build_request,
};
