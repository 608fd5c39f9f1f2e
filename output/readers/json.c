#include "output/readers/json.h"

#include <inttypes.h>
#include <yajl/yajl_parse.h>

#include "base/text.h"

enum {
	NESTING_MAX = 256
};

struct level {
	int places[JSON_CLIENTS_MAX];
	bool is_object;
};

struct parser {
	struct json_client *const *clients;
	size_t client_count;
	struct level levels[NESTING_MAX + 1];
	size_t depth;
	struct buffer key, text;
	bool has_advanced; /* A value has ended since this was cleared. */
	struct error *err;
};

static const char *skip_blanks_and_comments(const char *text)
{
	for (;;) {
		text += strspn(text, " \t\r\n");
		if (text_starts_with(text, "//"))
			text += strcspn(text, "\n");
		else if (text_starts_with(text, "/*") && strstr(text + 2, "*/"))
			text = strstr(text + 2, "*/") + 2;
		else
			return text;
	}
}

/* A folded stack may start with "[unknown]", "[]byte" or "{closure}". */
bool json_recognises(struct cursor head)
{
	AUTO_FREE char *text = xstrndup((const char *)head.next, cursor_left(&head));
	const char *first = skip_blanks_and_comments(text);

	if (*first != '{' && *first != '[')
		return false;

	const char *second = skip_blanks_and_comments(first + 1);

	if (*second == (*first == '{' ? '}' : ']'))
		return !*skip_blanks_and_comments(second + 1);
	return !*second || *second == (*first == '{' ? '"' : '{');
}

static const char *kind_name(unsigned kinds)
{
	if (kinds & (JSON_OBJECT | JSON_ARRAY))
		return kinds & JSON_OBJECT ? "an object" : "an array";
	return kinds & JSON_NUMBER ? "a number" : "a string";
}

/* Sets *place_out to JSON_NOWHERE if the client did not ask for this value. */
static bool find_place(struct parser *parser, size_t client, const struct json_value *value,
		       int *place_out)
{
	int parent = parser->levels[parser->depth].places[client];
	const struct json_rule *rule = parser->clients[client]->rules;

	*place_out = JSON_NOWHERE;
	for (; parent != JSON_NOWHERE && rule->place != JSON_NOWHERE; rule++) {
		if (rule->parent != parent ||
		    (value->key && rule->key && strcmp(rule->key, value->key) != 0 &&
		     strcmp(rule->key, JSON_ANY_KEY) != 0))
			continue;
		if (rule->kinds & value->kind) {
			*place_out = rule->place;
			break;
		}
		if (!(rule->kinds & JSON_LENIENT))
			return error_set(parser->err, "%s should be %s", value->key ?: "an item",
					 kind_name(rule->kinds));
	}
	return true;
}

/* Most values are of no interest, so they are decoded only on demand. */
static bool decode(struct parser *parser, struct json_value *value, const char *bytes, size_t size)
{
	if (!reading_check_name(size, parser->err))
		return false;
	parser->text.size = 0;
	if (utf8_is_valid(bytes, size) && !memchr(bytes, 0, size))
		buffer_add(&parser->text, bytes, size);
	else
		text_add_repaired(&parser->text, bytes, size);
	value->text = buffer_text(&parser->text);
	if (value->kind == JSON_NUMBER || value->kind == JSON_STRING) {
		char *end;

		value->number = strtoll(value->text, &end, 10);
		if (end > value->text && (*end || size > 18))
			value->number = strtold(value->text, NULL);
	}
	return true;
}

static int enter(struct parser *parser, enum json_kind kind, const void *bytes, size_t size)
{
	bool has_key = parser->levels[parser->depth].is_object;
	struct json_value value = { .kind = kind, .key = has_key ? parser->key.bytes : NULL };
	struct level level = { .is_object = kind == JSON_OBJECT };

	parser->has_advanced = true;
	for (size_t i = 0; i < parser->client_count; i++) {
		struct json_client *client = parser->clients[i];

		if (!find_place(parser, i, &value, &level.places[i]))
			return false;
		if (level.places[i] != JSON_NOWHERE &&
		    (!decode(parser, &value, bytes, size) ||
		     !client->enter(client, level.places[i], &value, parser->err)))
			return false;
	}
	if (!(kind & (JSON_OBJECT | JSON_ARRAY)))
		return true;
	if (parser->depth == NESTING_MAX)
		return error_set(parser->err, "it is nested deeper than %d levels", NESTING_MAX);
	parser->levels[++parser->depth] = level;
	return true;
}

static int on_end(void *context)
{
	struct parser *parser = context;
	const struct level *level = &parser->levels[parser->depth--];

	for (size_t i = 0; i < parser->client_count; i++) {
		struct json_client *client = parser->clients[i];

		if (level->places[i] != JSON_NOWHERE && client->leave &&
		    !client->leave(client, level->places[i], parser->err))
			return false;
	}
	return true;
}

static int on_key(void *context, const unsigned char *bytes, size_t size)
{
	struct parser *parser = context;

	parser->key.size = 0;
	buffer_add(&parser->key, bytes, size);
	buffer_text(&parser->key);
	return true;
}

static int on_boolean(void *parser, int truth)
{
	return enter(parser, JSON_BOOLEAN, truth ? "1" : "0", 1);
}

static int on_number(void *parser, const char *bytes, size_t size)
{
	return enter(parser, JSON_NUMBER, bytes, size);
}

static int on_string(void *parser, const unsigned char *bytes, size_t size)
{
	return enter(parser, JSON_STRING, bytes, size);
}

static int on_object(void *parser)
{
	return enter(parser, JSON_OBJECT, "", 0);
}

static int on_array(void *parser)
{
	return enter(parser, JSON_ARRAY, "", 0);
}

static void explain_syntax_error(yajl_handle yajl, struct error *err)
{
	char *text = (char *)yajl_get_error(yajl, false, NULL, 0);

	error_set(err, "%.*s", (int)strcspn(text, "\n"), text);
	yajl_free_error(yajl, (unsigned char *)text);
}

static uint64_t count_lines(const uint8_t *text, size_t size)
{
	uint64_t lines = 0;

	for (const uint8_t *end = text + size; (text = memchr(text, '\n', end - text)); text++)
		lines++;
	return lines;
}

static bool parse_all(struct parser *parser, yajl_handle yajl, struct source *source,
		      struct error *err)
{
	for (uint64_t line = 1, stalled_bytes = 0;;) {
		struct cursor text = source_peek(source, 1);
		size_t size = cursor_left(&text);

		if (!size)
			return true;
		parser->has_advanced = false;

		yajl_status status = yajl_parse(yajl, text.next, size);

		if (status == yajl_status_error)
			explain_syntax_error(yajl, err);
		if (status != yajl_status_ok)
			size = MIN(size, yajl_get_bytes_consumed(yajl));
		line += count_lines(text.next, size);
		source_skip(source, size);
		stalled_bytes = parser->has_advanced ? 0 : stalled_bytes + size;
		if (stalled_bytes > READ_ITEM_MAX_BYTES)
			error_set(err, "a value is longer than the limit of %d MiB",
				  READ_ITEM_MAX_BYTES >> 20);
		else if (status == yajl_status_ok)
			continue;
		return error_wrap(err, "line %" PRIu64 ", offset %" PRIu64, line, source->offset);
	}
}

bool json_read(struct reading *reading, struct json_client *const *clients, size_t count,
	       struct error *err)
{
	static const yajl_callbacks callbacks = {
		.yajl_boolean = on_boolean,
		.yajl_number = on_number,
		.yajl_string = on_string,
		.yajl_start_map = on_object,
		.yajl_map_key = on_key,
		.yajl_end_map = on_end,
		.yajl_start_array = on_array,
		.yajl_end_array = on_end,
	};
	struct parser parser = { .clients = clients, .client_count = count, .err = err };
	yajl_handle yajl = yajl_alloc(&callbacks, NULL, &parser);

	for (size_t i = 0; i < count; i++)
		parser.levels[0].places[i] = JSON_DOCUMENT;
	yajl_config(yajl, yajl_allow_comments, 1);
	yajl_config(yajl, yajl_dont_validate_strings, 1);

	/* yajl_complete_parse() is not called: it would pass on the first digits of a cut number.
	 */
	bool parsed = parse_all(&parser, yajl, reading->source, err);

	reading->is_cut = parser.depth > 0;
	yajl_free(yajl);
	buffer_deinit(&parser.key);
	buffer_deinit(&parser.text);
	return parsed && reading_reach_end(reading, err);
}
