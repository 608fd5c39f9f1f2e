#include "output/readers/json_profile.h"

enum place {
	TOP = JSON_FIRST_PLACE,
	EXTRAS,
	TITLE,
	TYPE,
	UNIT,
	PERIOD,
	PERIOD_TYPE,
	PERIOD_UNIT,
	START,
	DURATION,
	TIMED,
	COMMENTS,
	COMMENT,
};

static const struct json_rule rules[] = {
	{ JSON_DOCUMENT, NULL, JSON_OBJECT | JSON_LENIENT, TOP },
	{ TOP, "sampler", JSON_OBJECT | JSON_LENIENT, EXTRAS },
	{ EXTRAS, "title", JSON_STRING, TITLE },
	{ EXTRAS, "type", JSON_STRING, TYPE },
	{ EXTRAS, "unit", JSON_STRING, UNIT },
	{ EXTRAS, "period", JSON_NUMBER, PERIOD },
	{ EXTRAS, "period_type", JSON_STRING, PERIOD_TYPE },
	{ EXTRAS, "period_unit", JSON_STRING, PERIOD_UNIT },
	{ EXTRAS, "start_unix_ns", JSON_STRING, START },
	{ EXTRAS, "duration_ns", JSON_NUMBER, DURATION },
	{ EXTRAS, "timed", JSON_BOOLEAN, TIMED },
	{ EXTRAS, "comments", JSON_ARRAY, COMMENTS },
	{ COMMENTS, NULL, JSON_STRING, COMMENT },
	{ 0 },
};

struct extras_reader {
	struct json_client client;
	struct reading *reading;
	struct json_extras extras;
	VEC(const char *) comments;
};

static bool enter(struct json_client *client, int place, const struct json_value *value,
		  struct error *err)
{
	struct extras_reader *reader = CONTAINER_OF(client, struct extras_reader, client);
	struct profile_header *header = &reader->extras.header;
	const char *text = catalog_text(&reader->reading->catalog, value->text);
	int64_t number = MAX(reading_round(value->number), 0);

	switch (place) {
	case TITLE:
		header->title = text;
		break;
	case TYPE:
		header->types[0].name = text;
		break;
	case UNIT:
		header->types[0].unit = text;
		break;
	case PERIOD:
		header->period = number;
		break;
	case PERIOD_TYPE:
		header->period_type.name = text;
		break;
	case PERIOD_UNIT:
		header->period_type.unit = text;
		break;
	case START:
		header->start_unix_ns = number;
		break;
	case DURATION:
		reader->extras.footer.duration_ns = number;
		break;
	case TIMED:
		reader->extras.is_timed = *text == '1';
		break;
	case COMMENT:
		vec_push(&reader->comments, text);
		reader->extras.footer.comments = reader->comments.items;
		reader->extras.footer.comment_count = reader->comments.count;
		break;
	}
	return reading_check_memory(reader->reading, reader->comments.count * sizeof(char *), err);
}

bool json_profile_read(struct reading *reading, struct error *err)
{
	struct extras_reader extras = {
		.client = { .rules = rules, .enter = enter },
		.reading = reading,
		.extras = { .header = { .period_type = { "", "" }, .title = "" },
			    .is_timed = true },
	};
	struct json_format *speedscope = speedscope_reader_create(reading);
	struct json_format *chrome = chrome_reader_create(reading);
	struct json_client *clients[] = { &extras.client, &speedscope->client, &chrome->client };
	bool done = json_read(reading, clients, ARRAY_SIZE(clients), err);
	struct json_format *format = speedscope->is_recognised ? speedscope : chrome;
	struct profile_header *header = &extras.extras.header;

	header->type_count =
		header->types[0].name && *header->types[0].name && header->types[0].unit;
	if (done && format->is_recognised)
		done = format->emit(format, &extras.extras, err);
	else if (done)
		done = error_set(err,
				 reading->is_cut
					 ? READ_CUT_TOO_EARLY
					 : "it is JSON, but has neither speedscope's \"profiles\" "
					   "nor a Chrome trace's \"traceEvents\"");
	speedscope->destroy(speedscope);
	chrome->destroy(chrome);
	vec_deinit(&extras.comments);
	return done;
}

struct label json_label(struct reading *reading, const char *key, const struct json_value *value)
{
	struct label label = { .key = catalog_text(&reading->catalog, key) };

	if (value->kind == JSON_STRING)
		label.text = catalog_text(&reading->catalog, value->text);
	else
		label.number = reading_round(value->number);
	return label;
}

bool open_frames_push(struct open_frames *open, const struct location *frame, struct error *err)
{
	if (!reading_check_depth(open->depth + 1, err))
		return false;
	if (!open->slots)
		open->slots = xmalloc(READ_DEPTH_MAX * sizeof(*open->slots));
	open->slots[READ_DEPTH_MAX - ++open->depth] = frame;
	return true;
}
