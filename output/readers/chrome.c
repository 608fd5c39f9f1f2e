/*
 * Chrome's trace events. Each stretch of time in which a thread's open slices stay the same is a
 * sample. Events may come in any order, so they wait in a spool until the end, a lane a thread.
 */
#include <inttypes.h>
#include <math.h>

#include "base/clock.h"
#include "output/readers/json_profile.h"
#include "output/spool.h"
#include "output/units.h"
#include "profile/digest.h"

#define TIME_MAX_NS 3e18L /* So that a sum or difference of three fits. */
#define UNTIL_ITS_END_EVENT INT64_MAX

enum place {
	TOP = JSON_FIRST_PLACE,
	EVENTS,
	EVENT,
	PHASE,
	NAME,
	PID,
	TID,
	TIME,
	DURATION,
	ARGUMENTS,
	ARGUMENT_NAME,
};

static const struct json_rule rules[] = {
	{ EVENT, "ph", JSON_STRING, PHASE },
	{ EVENT, "name", JSON_STRING | JSON_NUMBER, NAME },
	{ EVENT, "pid", JSON_NUMBER | JSON_STRING, PID },
	{ EVENT, "tid", JSON_NUMBER | JSON_STRING, TID },
	{ EVENT, "ts", JSON_NUMBER | JSON_STRING, TIME },
	{ EVENT, "dur", JSON_NUMBER | JSON_STRING, DURATION },
	{ EVENT, "args", JSON_OBJECT | JSON_LENIENT, ARGUMENTS },
	{ ARGUMENTS, "name", JSON_STRING | JSON_LENIENT, ARGUMENT_NAME },
	{ EVENTS, NULL, JSON_OBJECT, EVENT },
	{ JSON_DOCUMENT, NULL, JSON_OBJECT | JSON_LENIENT, TOP },
	{ JSON_DOCUMENT, NULL, JSON_ARRAY, EVENTS },
	{ TOP, "traceEvents", JSON_ARRAY, EVENTS },
	{ 0 },
};

struct event {
	int64_t start_ns;
	int64_t end_ns;		      /* UNTIL_ITS_END_EVENT in B and E events. */
	const struct location *frame; /* NULL in an E event. */
	uint64_t order;
};

struct thread {
	struct label pid, tid;
	const char *name;
	struct event last;
	uint64_t event_count;
	bool is_unsorted;
};

struct chrome_reader {
	struct json_format format;
	struct reading *reading;
	VEC(struct thread) threads;
	struct map thread_numbers, process_names; /* By the labels' digests. */
	struct map frames;			  /* By the name's hash. */
	struct spool spool;
	int64_t first_ns, last_ns;
	uint64_t endless, overlaps, unmatched;

	/* The event that is being parsed. */
	char phase;
	struct buffer name, argument_name;
	struct label ids[2];
	long double time_us, duration_us;

	/* The thread that is being replayed. */
	struct sample sample;
	struct open_frames open;
	VEC(int64_t) ends; /* Of the open slices, the outermost first. */
	size_t open_begins;
	int64_t now_ns;
	int64_t ns_per_value;
	bool is_timed;
};

static struct chrome_reader *reader_of(struct json_client *client)
{
	return CONTAINER_OF(client, struct chrome_reader, format.client);
}

static bool parse_time(const struct json_value *value, long double *us_out, struct error *err)
{
	*us_out = value->number;
	if (value->kind == JSON_STRING &&
	    (!*value->text || value->text[strspn(value->text, "-.0123456789")]))
		return error_set(err, "%s should be a number", value->key);
	return fabsl(*us_out * NS_PER_US) <= TIME_MAX_NS ||
	       error_set(err, "%s is out of range", value->key);
}

static bool enter(struct json_client *client, int place, const struct json_value *value,
		  struct error *err)
{
	struct chrome_reader *reader = reader_of(client);

	switch (place) {
	case EVENTS:
		reader->format.is_recognised = true;
		break;
	case EVENT:
		reader->phase = 0;
		reader->name.size = reader->argument_name.size = 0;
		reader->ids[0] = (struct label){ .key = LABEL_PID };
		reader->ids[1] = (struct label){ .key = LABEL_TID };
		reader->time_us = reader->duration_us = NAN;
		break;
	case PHASE:
		reader->phase = value->text[0];
		break;
	case NAME:
	case ARGUMENT_NAME:
		buffer_add_text(place == NAME ? &reader->name : &reader->argument_name,
				value->text);
		return reading_check_name(MAX(reader->name.size, reader->argument_name.size), err);
	case PID:
	case TID:
		reader->ids[place == TID] = json_label(reader->reading, value->key, value);
		break;
	case TIME:
	case DURATION:
		return parse_time(value, place == TIME ? &reader->time_us : &reader->duration_us,
				  err);
	}
	return true;
}

static struct thread *current_thread(struct chrome_reader *reader)
{
	uint64_t key = labels_digest(reader->ids, 2);

	if (!map_get(&reader->thread_numbers, key)) {
		vec_push(&reader->threads, { .pid = reader->ids[0], .tid = reader->ids[1] });
		map_put(&reader->thread_numbers, key, reader->threads.count);
	}
	return &reader->threads.items[map_get(&reader->thread_numbers, key) - 1];
}

static const struct location *current_frame(struct chrome_reader *reader)
{
	const char *name = reader->name.size ? buffer_text(&reader->name) : "[unknown]";
	uint64_t key = hash_text(name);

	if (!map_get(&reader->frames, key))
		map_put_pointer(&reader->frames, key,
				catalog_named(&reader->reading->catalog, name, NULL));
	return map_get_pointer(&reader->frames, key);
}

/* Of slices that start together the longest is the outermost. B and E events keep their order. */
static int compare_events(const void *first, const void *second)
{
	const struct event *a = first, *b = second;

	return COMPARE(a->start_ns, b->start_ns) ?: COMPARE(b->end_ns, a->end_ns) ?:
						    COMPARE(a->order, b->order);
}

static bool add_slice_event(struct chrome_reader *reader, struct error *err)
{
	struct thread *thread = current_thread(reader);
	struct event event = { .end_ns = UNTIL_ITS_END_EVENT, .order = thread->event_count++ };

	if (isnan(reader->time_us))
		return error_set(err, "an event has no ts");
	event.start_ns = reading_round(reader->time_us * NS_PER_US);
	if (reader->phase != 'E')
		event.frame = current_frame(reader);
	if (reader->phase == 'X') {
		/* Chrome leaves out dur, or gives -1, if the slice had not ended. */
		bool has_ended = reader->duration_us >= 0;

		reader->endless += !has_ended;
		event.end_ns = event.start_ns +
			       (has_ended ? reading_round(reader->duration_us * NS_PER_US) : 0);
	}
	reader->first_ns = MIN(reader->first_ns, event.start_ns);
	thread->is_unsorted |= event.order && compare_events(&thread->last, &event) > 0;
	thread->last = event;
	spool_add(&reader->spool, thread - reader->threads.items, &event, sizeof(event));
	return spool_check(&reader->spool, err);
}

static void add_metadata(struct chrome_reader *reader)
{
	const char *name =
		catalog_text(&reader->reading->catalog, buffer_text(&reader->argument_name));

	if (strcmp(buffer_text(&reader->name), "thread_name") == 0)
		current_thread(reader)->name = name;
	else if (strcmp(buffer_text(&reader->name), "process_name") == 0)
		map_put_pointer(&reader->process_names, labels_digest(reader->ids, 1), name);
}

static bool leave(struct json_client *client, int place, struct error *err)
{
	struct chrome_reader *reader = reader_of(client);

	if (place != EVENT)
		return true;
	if (reader->phase == 'M')
		add_metadata(reader);
	else if (reader->phase && strchr("BEX", reader->phase) && !add_slice_event(reader, err))
		return false;
	return reading_check_memory(reader->reading,
				    reader->threads.count * sizeof(struct thread) +
					    reader->process_names.capacity *
						    sizeof(struct map_slot),
				    err);
}

static bool emit_until(struct chrome_reader *reader, int64_t time_ns, struct error *err)
{
	int64_t from = reader->now_ns - reader->first_ns, to = time_ns - reader->first_ns;
	int64_t value = to / reader->ns_per_value - from / reader->ns_per_value;
	struct sample sample = reader->sample;

	reader->now_ns = MAX(reader->now_ns, time_ns);
	reader->last_ns = MAX(reader->last_ns, time_ns);
	if (value <= 0 || !reader->open.depth)
		return true;
	sample.frames = open_frames_leaf(&reader->open);
	sample.depth = reader->open.depth;
	sample.values = &value;
	sample.time_ns = reader->is_timed ? from : SAMPLE_NO_TIME;
	return reading_sample(reader->reading, &sample, err);
}

/* Returns whether a B event opened it. */
static bool close_innermost(struct chrome_reader *reader)
{
	bool was_begun = reader->ends.items[--reader->ends.count] == UNTIL_ITS_END_EVENT;

	reader->open.depth--;
	reader->open_begins -= was_begun;
	return was_begun;
}

static bool advance_to(struct chrome_reader *reader, int64_t time_ns, struct error *err)
{
	while (reader->ends.count && vec_last(&reader->ends) <= time_ns) {
		if (!emit_until(reader, vec_last(&reader->ends), err))
			return false;
		close_innermost(reader);
	}
	return emit_until(reader, time_ns, err);
}

static bool replay_event(struct chrome_reader *reader, const struct event *event, struct error *err)
{
	if (!advance_to(reader, event->start_ns, err))
		return false;
	if (!event->frame) {
		reader->unmatched += !reader->open_begins;
		while (reader->open_begins && !close_innermost(reader))
			reader->overlaps++;
		return true;
	}
	if (event->end_ns == UNTIL_ITS_END_EVENT)
		reader->open_begins++;
	else if (reader->ends.count && event->end_ns > vec_last(&reader->ends))
		reader->overlaps++;
	vec_push(&reader->ends, event->end_ns);
	return open_frames_push(&reader->open, event->frame, err);
}

/* Only a thread whose events are out of order has them all in memory, to be sorted. */
static bool replay_events(struct chrome_reader *reader, const struct thread *thread,
			  struct error *err)
{
	AUTO(spool_reader_deinit)
	struct spool_reader lane = spool_read(&reader->spool, thread - reader->threads.items);
	size_t batch = thread->is_unsorted ? thread->event_count : 1;

	if (!reading_check_memory(reader->reading, batch * sizeof(struct event), err))
		return false;

	AUTO_FREE struct event *events = xcalloc(batch, sizeof(*events));

	for (size_t count = 0; spool_next(&lane, &events[count], sizeof(*events));) {
		if (++count < batch)
			continue;
		qsort(events, count, sizeof(*events), compare_events);
		for (size_t i = 0; i < count; i++) {
			if (!replay_event(reader, &events[i], err))
				return false;
		}
		count = 0;
	}
	return spool_check(&reader->spool, err);
}

static bool replay_thread(struct chrome_reader *reader, const struct thread *thread,
			  struct label labels[static 4], struct error *err)
{
	const char *process_name =
		map_get_pointer(&reader->process_names, labels_digest(&thread->pid, 1));
	size_t count = 0;

	labels[count++] = thread->pid;
	labels[count++] = thread->tid;
	if (process_name)
		labels[count++] = (struct label){ LABEL_PROCESS_NAME, .text = process_name };
	if (thread->name)
		labels[count++] = (struct label){ LABEL_THREAD_NAME, .text = thread->name };
	reader->sample = (struct sample){ .labels = labels, .label_count = count };
	reader->now_ns = reader->first_ns;
	if (!replay_events(reader, thread, err))
		return false;
	while (reader->ends.count) {
		if (vec_last(&reader->ends) == UNTIL_ITS_END_EVENT)
			reader->unmatched++;
		else if (!emit_until(reader, vec_last(&reader->ends), err))
			return false;
		close_innermost(reader);
	}
	return true;
}

static void warn(struct chrome_reader *reader)
{
	if (reader->unmatched && !reader->reading->is_cut)
		reading_warn(reader->reading,
			     "B or E events without a partner: %" PRIu64
			     "; a slice left open ends at its thread's last event",
			     reader->unmatched);
	if (reader->endless)
		reading_warn(reader->reading,
			     "X events without a duration: %" PRIu64 "; they were left out",
			     reader->endless);
	if (reader->overlaps)
		reading_warn(reader->reading,
			     "slices that outlast the one they start in: %" PRIu64
			     "; they were nested all the same",
			     reader->overlaps);
}

static bool emit(struct json_format *format, const struct json_extras *extras, struct error *err)
{
	struct chrome_reader *reader = reader_of(&format->client);
	struct profile_header header = extras->header;
	struct profile_footer footer = extras->footer;
	struct label labels[4];

	if (reader->first_ns == INT64_MAX && !header.type_count)
		return error_set(err,
				 reader->reading->is_cut
					 ? READ_CUT_TOO_EARLY
					 : "it has no B, E or X events, so it holds no stacks");
	if (!header.type_count)
		header.types[header.type_count++] = (struct value_type){ "wall", "nanoseconds" };
	else
		reader->first_ns = MIN(reader->first_ns, 0);
	reader->ns_per_value = unit_ns(header.types[0].unit) ?: NS_PER_US;
	reader->is_timed = extras->is_timed;
	reader->last_ns = reader->first_ns;
	if (!reading_begin(reader->reading, &header, err))
		return false;
	vec_each(thread, &reader->threads) {
		if (!replay_thread(reader, thread, labels, err))
			return false;
	}
	warn(reader);
	if (!footer.duration_ns && reader->is_timed)
		footer.duration_ns = reader->last_ns - reader->first_ns;
	return reading_end(reader->reading, &footer, err);
}

static void destroy(struct json_format *format)
{
	struct chrome_reader *reader = reader_of(&format->client);

	vec_deinit(&reader->threads);
	map_deinit(&reader->thread_numbers);
	map_deinit(&reader->process_names);
	map_deinit(&reader->frames);
	spool_deinit(&reader->spool);
	buffer_deinit(&reader->name);
	buffer_deinit(&reader->argument_name);
	vec_deinit(&reader->ends);
	free(reader->open.slots);
	free(reader);
}

struct json_format *chrome_reader_create(struct reading *reading)
{
	struct chrome_reader *reader = xcalloc(1, sizeof(*reader));

	reader->format = (struct json_format){ { rules, enter, leave }, false, emit, destroy };
	reader->reading = reading;
	reader->first_ns = INT64_MAX;
	return &reader->format;
}
