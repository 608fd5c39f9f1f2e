#include "output/readers/speedscope_file.h"

#include <inttypes.h>
#include <math.h>

enum place {
	TOP = JSON_FIRST_PLACE,
	TITLE,
	SHARED,
	FRAMES,
	FRAME,
	FRAME_NAME,
	FRAME_FILE,
	FRAME_LINE,
	FRAME_MAPPING,
	PROFILES,
	PROFILE,
	NAME,
	UNIT,
	START,
	LABELS,
	LABEL,
	SAMPLES,
	STACK,
	STACK_FRAME,
	WEIGHTS,
	WEIGHT,
	EVENTS,
	EVENT,
	EVENT_TYPE,
	EVENT_FRAME,
	EVENT_AT,
};

static const struct json_rule rules[] = {
	{ STACK, NULL, JSON_NUMBER, STACK_FRAME },
	{ SAMPLES, NULL, JSON_ARRAY, STACK },
	{ WEIGHTS, NULL, JSON_NUMBER, WEIGHT },
	{ EVENTS, NULL, JSON_OBJECT, EVENT },
	{ EVENT, "type", JSON_STRING, EVENT_TYPE },
	{ EVENT, "frame", JSON_NUMBER, EVENT_FRAME },
	{ EVENT, "at", JSON_NUMBER, EVENT_AT },
	{ JSON_DOCUMENT, NULL, JSON_OBJECT | JSON_LENIENT, TOP },
	{ TOP, "name", JSON_STRING | JSON_LENIENT, TITLE },
	{ TOP, "shared", JSON_OBJECT, SHARED },
	{ SHARED, "frames", JSON_ARRAY, FRAMES },
	{ FRAMES, NULL, JSON_OBJECT, FRAME },
	{ FRAME, "name", JSON_STRING, FRAME_NAME },
	{ FRAME, "file", JSON_STRING, FRAME_FILE },
	{ FRAME, "line", JSON_NUMBER | JSON_STRING, FRAME_LINE },
	{ FRAME, "mapping", JSON_STRING | JSON_LENIENT, FRAME_MAPPING },
	{ TOP, "profiles", JSON_ARRAY, PROFILES },
	{ PROFILES, NULL, JSON_OBJECT, PROFILE },
	{ PROFILE, "name", JSON_STRING | JSON_NUMBER, NAME },
	{ PROFILE, "unit", JSON_STRING, UNIT },
	{ PROFILE, "startValue", JSON_NUMBER | JSON_STRING, START },
	{ PROFILE, "labels", JSON_OBJECT | JSON_LENIENT, LABELS },
	{ LABELS, JSON_ANY_KEY, JSON_STRING | JSON_NUMBER | JSON_LENIENT, LABEL },
	{ PROFILE, "samples", JSON_ARRAY, SAMPLES },
	{ PROFILE, "weights", JSON_ARRAY, WEIGHTS },
	{ PROFILE, "events", JSON_ARRAY, EVENTS },
	{ 0 },
};

static struct speedscope_file *file_of(struct json_client *client)
{
	return CONTAINER_OF(client, struct speedscope_file, format.client);
}

static void spool_item(struct speedscope_file *file, enum lane lane, const void *item, size_t size)
{
	spool_add(&file->spool, lane_of(file, &vec_last(&file->threads), lane), item, size);
}

static bool parse_index(const struct json_value *value, uint32_t *index_out, struct error *err)
{
	if (value->number < 0 || value->number >= UINT32_MAX ||
	    value->number != (*index_out = (uint32_t)value->number))
		return error_set(err, "%s is not a frame's index", value->text);
	return true;
}

static bool parse_amount(const struct json_value *value, double *amount_out, struct error *err)
{
	if (fabsl(value->number) > 1e19L)
		return error_set(err, "%s is out of range", value->text);
	*amount_out = (double)value->number;
	return true;
}

static bool enter_in_profile(struct speedscope_file *file, int place,
			     const struct json_value *value, struct error *err)
{
	struct thread *thread = &vec_last(&file->threads);
	double weight;

	switch (place) {
	case NAME:
	case UNIT:
		*(place == NAME ? &thread->name : &thread->unit) =
			catalog_text(&file->reading->catalog, value->text);
		break;
	case START:
		return parse_amount(value, &thread->start, err);
	case LABELS:
		thread->has_labels = true;
		break;
	case LABEL:
		if (thread->label_count < LABELS_MAX)
			thread->labels[thread->label_count++] =
				json_label(file->reading, value->key, value);
		break;
	case STACK:
		file->stack.count = 0;
		break;
	case STACK_FRAME:
		vec_push(&file->stack, 0);
		return reading_check_depth(file->stack.count, err) &&
		       parse_index(value, &vec_last(&file->stack), err);
	case WEIGHT:
		if (!parse_amount(value, &weight, err))
			return false;
		thread->weight_count++;
		spool_item(file, LANE_WEIGHTS, &weight, sizeof(weight));
		return weight >= 0 || error_set(err, "a weight is negative");
	case EVENT:
		file->event = (struct event){ .at = NAN, .frame = UINT32_MAX };
		break;
	case EVENT_TYPE:
		file->event.type = strlen(value->text) == 1 ? (uint8_t)value->text[0] : 0;
		break;
	case EVENT_FRAME:
		return parse_index(value, &file->event.frame, err);
	case EVENT_AT:
		return parse_amount(value, &file->event.at, err);
	}
	return true;
}

static bool enter(struct json_client *client, int place, const struct json_value *value,
		  struct error *err)
{
	struct speedscope_file *file = file_of(client);

	if (place > PROFILE)
		return enter_in_profile(file, place, value, err);

	const char *text = catalog_text(&file->reading->catalog, value->text);

	switch (place) {
	case TITLE:
		file->title = text;
		break;
	case FRAME:
		file->function = (struct function){ 0 };
		file->mapping_path = NULL;
		break;
	case FRAME_NAME:
		file->function.name = text;
		break;
	case FRAME_FILE:
		file->function.file = text;
		break;
	case FRAME_LINE:
		file->function.start_line = reading_round(value->number);
		break;
	case FRAME_MAPPING:
		file->mapping_path = text;
		break;
	case PROFILES:
		file->format.is_recognised = true;
		break;
	case PROFILE:
		vec_push(&file->threads, { .name = "", .unit = "" });
		break;
	}
	return reading_check_memory(file->reading,
				    file->threads.count * sizeof(struct thread) +
					    file->frames.count * sizeof(void *),
				    err);
}

static void add_frame(struct speedscope_file *file)
{
	struct catalog *catalog = &file->reading->catalog;
	const struct mapping *mapping = NULL;

	if (!file->function.name || !*file->function.name)
		file->function.name = "[unknown]";
	if (file->mapping_path)
		mapping = catalog_mapping(catalog, &(struct mapping){ .path = file->mapping_path });

	struct line line = { catalog_function(catalog, &file->function),
			     file->function.start_line };

	vec_push(&file->frames, catalog_location(catalog, mapping, 0, &line, 1));
}

static bool leave(struct json_client *client, int place, struct error *err)
{
	struct speedscope_file *file = file_of(client);
	const struct event *event = &file->event;
	uint32_t depth = file->stack.count;

	if (place == FRAME) {
		add_frame(file);
	} else if (place == STACK) {
		vec_last(&file->threads).stack_count++;
		spool_item(file, LANE_STACKS, &depth, sizeof(depth));
		spool_item(file, LANE_STACKS, file->stack.items, depth * sizeof(uint32_t));
	} else if (place == EVENT) {
		if ((event->type != 'O' && event->type != 'C') || event->frame == UINT32_MAX ||
		    isnan(event->at))
			return error_set(err, "an event needs a type (O or C), a frame and a time");
		spool_item(file, LANE_EVENTS, event, sizeof(*event));
	} else if (place == PROFILE) {
		const struct thread *thread = &vec_last(&file->threads);

		if (thread->stack_count != thread->weight_count)
			return error_set(
				err, "a profile has %" PRIu64 " samples but %" PRIu64 " weights",
				thread->stack_count, thread->weight_count);
	}
	return spool_check(&file->spool, err);
}

void speedscope_file_init(struct speedscope_file *file, struct reading *reading)
{
	*file = (struct speedscope_file){ .format.client = { rules, enter, leave },
					  .reading = reading,
					  .title = "" };
}

void speedscope_file_deinit(struct speedscope_file *file)
{
	vec_deinit(&file->frames);
	vec_deinit(&file->threads);
	vec_deinit(&file->stack);
	spool_deinit(&file->spool);
}
