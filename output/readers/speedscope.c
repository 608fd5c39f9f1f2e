/*
 * speedscope's JSON, sampled or evented. The frames, the weights and the unit may each come after
 * the stacks that need them, so every profile's arrays wait in a spool until the end.
 */
#include <inttypes.h>
#include <math.h>

#include "output/readers/json_profile.h"
#include "output/spool.h"
#include "output/units.h"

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

enum lane {
	LANE_STACKS,
	LANE_WEIGHTS,
	LANE_EVENTS,
	LANES,
};

enum {
	LABELS_MAX = 8
};

struct event {
	double at;
	uint32_t frame;
	uint32_t type; /* 'O' or 'C'. */
};

struct thread {
	const char *name, *unit;
	double start;
	uint64_t stack_count, weight_count;
	bool has_labels;
	struct label labels[LABELS_MAX];
	size_t label_count;
	size_t column;
	int64_t scale; /* From the file's unit to the column's. */
};

struct speedscope_reader {
	struct json_format format;
	struct reading *reading;
	const char *title;
	frame_list frames;
	VEC(struct thread) threads;
	struct spool spool;

	/* The object or array that is being parsed. */
	struct function function;
	const char *mapping_path;
	VEC(uint32_t) stack;
	struct event event;

	struct profile_header header;
	struct open_frames open;
	bool is_timed, has_rounded;
	long double origin_ns;
	int64_t end_ns;
};

static struct speedscope_reader *reader_of(struct json_client *client)
{
	return CONTAINER_OF(client, struct speedscope_reader, format.client);
}

static size_t lane_of(const struct speedscope_reader *reader, const struct thread *thread,
		      enum lane lane)
{
	return (thread - reader->threads.items) * LANES + lane;
}

static void spool_item(struct speedscope_reader *reader, enum lane lane, const void *item,
		       size_t size)
{
	spool_add(&reader->spool, lane_of(reader, &vec_last(&reader->threads), lane), item, size);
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

static bool enter_in_profile(struct speedscope_reader *reader, int place,
			     const struct json_value *value, struct error *err)
{
	struct thread *thread = &vec_last(&reader->threads);
	double weight;

	switch (place) {
	case NAME:
	case UNIT:
		*(place == NAME ? &thread->name : &thread->unit) =
			catalog_text(&reader->reading->catalog, value->text);
		break;
	case START:
		return parse_amount(value, &thread->start, err);
	case LABELS:
		thread->has_labels = true;
		break;
	case LABEL:
		if (thread->label_count < LABELS_MAX)
			thread->labels[thread->label_count++] =
				json_label(reader->reading, value->key, value);
		break;
	case STACK:
		reader->stack.count = 0;
		break;
	case STACK_FRAME:
		vec_push(&reader->stack, 0);
		return reading_check_depth(reader->stack.count, err) &&
		       parse_index(value, &vec_last(&reader->stack), err);
	case WEIGHT:
		if (!parse_amount(value, &weight, err))
			return false;
		thread->weight_count++;
		spool_item(reader, LANE_WEIGHTS, &weight, sizeof(weight));
		return weight >= 0 || error_set(err, "a weight is negative");
	case EVENT:
		reader->event = (struct event){ .at = NAN, .frame = UINT32_MAX };
		break;
	case EVENT_TYPE:
		reader->event.type = strlen(value->text) == 1 ? (uint8_t)value->text[0] : 0;
		break;
	case EVENT_FRAME:
		return parse_index(value, &reader->event.frame, err);
	case EVENT_AT:
		return parse_amount(value, &reader->event.at, err);
	}
	return true;
}

static bool enter(struct json_client *client, int place, const struct json_value *value,
		  struct error *err)
{
	struct speedscope_reader *reader = reader_of(client);

	if (place > PROFILE)
		return enter_in_profile(reader, place, value, err);

	const char *text = catalog_text(&reader->reading->catalog, value->text);

	switch (place) {
	case TITLE:
		reader->title = text;
		break;
	case FRAME:
		reader->function = (struct function){ 0 };
		reader->mapping_path = NULL;
		break;
	case FRAME_NAME:
		reader->function.name = text;
		break;
	case FRAME_FILE:
		reader->function.file = text;
		break;
	case FRAME_LINE:
		reader->function.start_line = reading_round(value->number);
		break;
	case FRAME_MAPPING:
		reader->mapping_path = text;
		break;
	case PROFILES:
		reader->format.is_recognised = true;
		break;
	case PROFILE:
		vec_push(&reader->threads, { .name = "", .unit = "" });
		break;
	}
	return reading_check_memory(reader->reading,
				    reader->threads.count * sizeof(struct thread) +
					    reader->frames.count * sizeof(void *),
				    err);
}

static void add_frame(struct speedscope_reader *reader)
{
	struct catalog *catalog = &reader->reading->catalog;
	const struct mapping *mapping = NULL;

	if (!reader->function.name || !*reader->function.name)
		reader->function.name = "[unknown]";
	if (reader->mapping_path)
		mapping =
			catalog_mapping(catalog, &(struct mapping){ .path = reader->mapping_path });

	struct line line = { catalog_function(catalog, &reader->function),
			     reader->function.start_line };

	vec_push(&reader->frames, catalog_location(catalog, mapping, 0, &line, 1));
}

static bool leave(struct json_client *client, int place, struct error *err)
{
	struct speedscope_reader *reader = reader_of(client);
	const struct event *event = &reader->event;
	uint32_t depth = reader->stack.count;

	if (place == FRAME) {
		add_frame(reader);
	} else if (place == STACK) {
		vec_last(&reader->threads).stack_count++;
		spool_item(reader, LANE_STACKS, &depth, sizeof(depth));
		spool_item(reader, LANE_STACKS, reader->stack.items, depth * sizeof(uint32_t));
	} else if (place == EVENT) {
		if ((event->type != 'O' && event->type != 'C') || event->frame == UINT32_MAX ||
		    isnan(event->at))
			return error_set(err, "an event needs a type (O or C), a frame and a time");
		spool_item(reader, LANE_EVENTS, event, sizeof(*event));
	} else if (place == PROFILE) {
		const struct thread *thread = &vec_last(&reader->threads);

		if (thread->stack_count != thread->weight_count)
			return error_set(
				err, "a profile has %" PRIu64 " samples but %" PRIu64 " weights",
				thread->stack_count, thread->weight_count);
	}
	return spool_check(&reader->spool, err);
}

static bool open_frame(struct speedscope_reader *reader, uint32_t index, struct error *err)
{
	if (index < reader->frames.count)
		return open_frames_push(&reader->open, reader->frames.items[index], err);
	if (!reader->reading->is_cut)
		return error_set(err, "frame %" PRIu32 " is used, but there are only %zu", index,
				 reader->frames.count);

	AUTO_FREE char *name = xasprintf("[frame %" PRIu32 "]", index);

	return open_frames_push(&reader->open, catalog_named(&reader->reading->catalog, name, NULL),
				err);
}

/* The ends are rounded, not the length, so that the total stays right. */
static bool emit_span(struct speedscope_reader *reader, const struct thread *thread,
		      long double from, long double to, struct error *err)
{
	int64_t values[VALUES_MAX] = { 0 };
	int64_t start = reading_round(from * thread->scale),
		end = reading_round(to * thread->scale);
	struct sample sample = { .depth = reader->open.depth,
				 .values = values,
				 .labels = thread->labels,
				 .label_count = thread->label_count,
				 .time_ns = SAMPLE_NO_TIME };

	if (end == INT64_MAX)
		return error_set(err, "its values are out of range");
	reader->has_rounded |= !unit_ns(thread->unit) && end != to;
	if (unit_ns(thread->unit) && reader->is_timed) {
		int64_t delay = reading_round((long double)thread->start * thread->scale -
					      reader->origin_ns);

		sample.time_ns = amount_sum(delay, start);
		reader->end_ns = MAX(reader->end_ns, amount_sum(delay, end));
	}
	if (!sample.depth || end == start)
		return true;
	sample.frames = open_frames_leaf(&reader->open);
	values[thread->column] = end - start;
	return reading_sample(reader->reading, &sample, err);
}

static bool emit_sampled(struct speedscope_reader *reader, const struct thread *thread,
			 struct error *err)
{
	AUTO(spool_reader_deinit)
	struct spool_reader stacks =
		spool_read(&reader->spool, lane_of(reader, thread, LANE_STACKS));
	AUTO(spool_reader_deinit)
	struct spool_reader weights =
		spool_read(&reader->spool, lane_of(reader, thread, LANE_WEIGHTS));
	long double at = 0;
	uint32_t depth, index;

	for (double weight; spool_next(&stacks, &depth, sizeof(depth)) &&
			    spool_next(&weights, &weight, sizeof(weight));
	     at += weight) {
		reader->open.depth = 0;
		while (depth-- && spool_next(&stacks, &index, sizeof(index))) {
			if (!open_frame(reader, index, err))
				return false;
		}
		if (!emit_span(reader, thread, at, at + weight, err))
			return false;
	}
	return true;
}

static bool close_frame(struct speedscope_reader *reader, uint32_t index, struct error *err)
{
	if (!reader->open.depth ||
	    (index < reader->frames.count &&
	     reader->frames.items[index] != *open_frames_leaf(&reader->open)))
		return error_set(err, "it closes a frame that is not the innermost open one");
	reader->open.depth--;
	return true;
}

static bool emit_evented(struct speedscope_reader *reader, const struct thread *thread,
			 struct error *err)
{
	AUTO(spool_reader_deinit)
	struct spool_reader events =
		spool_read(&reader->spool, lane_of(reader, thread, LANE_EVENTS));
	long double at = 0;
	struct event event;

	reader->open.depth = 0;
	for (uint64_t number = 1; spool_next(&events, &event, sizeof(event)); number++) {
		long double next = (long double)event.at - thread->start;

		if (next < at)
			return error_set(err, "event %" PRIu64 " goes back in time", number);
		if (!emit_span(reader, thread, at, next, err))
			return false;
		at = next;
		if (!(event.type == 'O' ? open_frame : close_frame)(reader, event.frame, err))
			return error_wrap(err, "event %" PRIu64, number);
	}
	if (reader->open.depth)
		reading_warn(reader->reading, "frames that are never closed end at the last event");
	return true;
}

/* Profiles in units of time share a column; those in bytes and in counts each have another. */
static void prepare_thread(struct speedscope_reader *reader, struct thread *thread)
{
	struct profile_header *header = &reader->header;
	struct value_type type = { "samples", "count" };

	thread->scale = unit_ns(thread->unit) ?: 1;
	if (unit_ns(thread->unit)) {
		type = (struct value_type){ "time", "nanoseconds" };
		reader->origin_ns =
			MIN(reader->origin_ns, (long double)thread->start * thread->scale);
	} else if (strcmp(thread->unit, "bytes") == 0) {
		type = (struct value_type){ "space", "bytes" };
	}
	while (thread->column < header->type_count &&
	       strcmp(header->types[thread->column].name, type.name) != 0)
		thread->column++;
	if (thread->column == header->type_count)
		header->types[header->type_count++] = type;
	if (thread->has_labels)
		return;
	thread->labels[thread->label_count++] =
		(struct label){ LABEL_TID, .number = thread - reader->threads.items + 1 };
	thread->labels[thread->label_count++] =
		(struct label){ LABEL_THREAD_NAME, .text = thread->name };
}

static bool begin(struct speedscope_reader *reader, const struct json_extras *extras,
		  struct error *err)
{
	struct profile_header *header = &reader->header;
	const struct value_type *written = extras->header.types;

	*header = extras->header;
	header->type_count = 0;
	reader->is_timed = extras->is_timed;
	reader->origin_ns = INFINITY;

	/* A cut may have taken the last profile's unit, without which its numbers mean nothing. */
	if (reader->reading->is_cut && reader->threads.count && !*vec_last(&reader->threads).unit)
		reader->threads.count--;
	if (!reader->threads.count)
		return error_set(err, reader->reading->is_cut ? READ_CUT_TOO_EARLY
							      : "it holds no profiles");
	vec_each(thread, &reader->threads)
		prepare_thread(reader, thread);
	if (!extras->header.type_count)
		header->title = reader->title;
	else if (header->type_count == 1 && unit_ns(header->types[0].unit))
		header->types[0].name = written->name;
	else if (header->type_count == 1)
		header->types[0] = *written;
	return reading_begin(reader->reading, header, err);
}

static bool emit(struct json_format *format, const struct json_extras *extras, struct error *err)
{
	struct speedscope_reader *reader = reader_of(&format->client);
	struct profile_footer footer = extras->footer;

	if (!begin(reader, extras, err))
		return false;
	vec_each(thread, &reader->threads) {
		if (!emit_sampled(reader, thread, err) || !emit_evented(reader, thread, err))
			return reader->reading->sink_failed
				       ? false
				       : error_wrap(err, "profile %td",
						    thread - reader->threads.items + 1);
	}
	if (reader->has_rounded)
		reading_warn(reader->reading,
			     "fractional weights were rounded, keeping their total");
	footer.duration_ns = footer.duration_ns ?: reader->end_ns;
	return spool_check(&reader->spool, err) && reading_end(reader->reading, &footer, err);
}

static void destroy(struct json_format *format)
{
	struct speedscope_reader *reader = reader_of(&format->client);

	vec_deinit(&reader->frames);
	vec_deinit(&reader->threads);
	vec_deinit(&reader->stack);
	spool_deinit(&reader->spool);
	free(reader->open.slots);
	free(reader);
}

struct json_format *speedscope_reader_create(struct reading *reading)
{
	struct speedscope_reader *reader = xcalloc(1, sizeof(*reader));

	reader->format = (struct json_format){ { rules, enter, leave }, false, emit, destroy };
	reader->reading = reading;
	reader->title = "";
	return &reader->format;
}
