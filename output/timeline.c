#include "output/timeline.h"

#include <inttypes.h>

#include "base/text.h"
#include "output/units.h"
#include "output/views/frame.h"
#include "profile/amount.h"
#include "profile/digest.h"

#define FRAME_OVER_LIMIT "[other functions]"
#define TRACK_OVER_LIMIT "[other threads]"

enum {
	TRACKS_MAX = 20000,
	NAMES_LIMIT_BYTES = 32 << 20,
	FIRST_MADE_UP_ID = 1 << 23, /* Above any of the kernel's. */
};

/* In the spool, `depth` frame indices and the sample's values follow. */
struct record {
	int64_t time_ns;
	uint64_t depth; /* 0: the same stack as before. */
};

struct timeline_sink {
	struct sink sink;
	struct timeline timeline;
	bool (*write)(struct timeline *timeline, struct error *err);
	struct header_copy copy;
	struct catalog catalog;
	struct map frame_numbers, track_numbers; /* From 1. */
	frame_indices stack;
	struct buffer text;
	bool has_times, has_negative[VALUES_MAX];
};

static struct timeline_sink *sink_of(struct sink *sink)
{
	return CONTAINER_OF(sink, struct timeline_sink, sink);
}

static const char *label_text(const struct label *labels, size_t count, const char *key)
{
	const struct label *label = labels_find(labels, count, key);

	return label && label->text && *label->text ? label->text : NULL;
}

const char *track_text(const struct track *track, const char *key)
{
	return label_text(track->labels, track->label_count, key);
}

static uint32_t frame_index(struct timeline_sink *self, struct frame frame)
{
	uint64_t key = frame_digest(frame, false), number = map_get(&self->frame_numbers, key);
	struct catalog *catalog = &self->catalog;
	const struct mapping *mapping = NULL;

	if (number)
		return number - 1;
	if (catalog_size_bytes(catalog) > NAMES_LIMIT_BYTES) {
		notes_add(self->timeline.out->notes,
			  "the timeline has too many functions; later ones are called %s",
			  FRAME_OVER_LIMIT);
		return catalog_named(catalog, FRAME_OVER_LIMIT, NULL)->index;
	}
	if (frame.location->kind != FRAME_NATIVE)
		mapping = catalog_mapping(
			catalog, &(struct mapping){ .path = frame.location->mapping->path });

	struct function function = *frame.line->function;

	function.system_name = NULL;

	struct line line = { catalog_function(catalog, &function), 0 };
	uint32_t index = catalog_location(catalog, mapping, 0, &line, 1)->index;

	map_put(&self->frame_numbers, key, index + 1);
	return index;
}

static void add_state_frame(struct timeline_sink *self, const struct sample *sample)
{
	const char *state = label_text(sample->labels, sample->label_count, LABEL_STATE);
	const char *call = label_text(sample->labels, sample->label_count, LABEL_SYSCALL);

	if (!state || strcmp(state, "running") == 0)
		return;
	self->text.size = 0;
	buffer_printf(&self->text, "[%s%s%s]", state, call ? ": " : "", call ?: "");
	vec_push(&self->stack,
		 catalog_named(&self->catalog, buffer_text(&self->text), NULL)->index);
}

/* A task that is on a thread belongs to that thread's track; a name identifies only without ids. */
static uint64_t track_key(const struct sample *sample)
{
	const struct label *all = sample->labels;
	size_t count = sample->label_count;
	const struct label *process =
		labels_find(all, count, LABEL_PID) ?: labels_find(all, count, LABEL_PROCESS_NAME);
	const struct label *thread = labels_find(all, count, LABEL_TID) ?:
				     labels_find(all, count, LABEL_TASK) ?:
				     labels_find(all, count, LABEL_THREAD_NAME);

	return hash_combine(labels_digest(process, process != NULL),
			    labels_digest(thread, thread != NULL));
}

/* A thread may be renamed; the last name counts. */
static void take_labels(struct timeline_sink *self, struct track *track,
			const struct sample *sample)
{
	static const char *const keys[ARRAY_SIZE(track->labels)] = {
		LABEL_PID, LABEL_TID, LABEL_PROCESS_NAME, LABEL_THREAD_NAME, LABEL_TASK
	};
	bool is_thread = labels_find(sample->labels, sample->label_count, LABEL_TID);

	if (track->label_count && catalog_size_bytes(&self->catalog) > NAMES_LIMIT_BYTES)
		return;
	track->label_count = 0;
	for (size_t i = 0; i < ARRAY_SIZE(keys) - is_thread; i++) {
		const struct label *label =
			labels_find(sample->labels, sample->label_count, keys[i]);

		if (label)
			track->labels[track->label_count++] = (struct label){
				keys[i],
				label->text ? catalog_text(&self->catalog, label->text) : NULL,
				.number = label->number
			};
	}
}

static struct track *track_of(struct timeline_sink *self, const struct sample *sample)
{
	static const struct label other = { LABEL_THREAD_NAME, .text = TRACK_OVER_LIMIT };
	struct timeline *timeline = &self->timeline;
	uint64_t key = track_key(sample), number = map_get(&self->track_numbers, key);

	if (!number && timeline->tracks.count >= TRACKS_MAX) {
		if (timeline->tracks.count == TRACKS_MAX) {
			vec_push(&timeline->tracks, { { other }, 1, .lane = TRACKS_MAX });
			notes_add(timeline->out->notes,
				  "the timeline has over %d threads; later ones share the track %s",
				  TRACKS_MAX, TRACK_OVER_LIMIT);
		}
		return &vec_last(&timeline->tracks);
	}
	if (!number) {
		vec_push(&timeline->tracks, { .lane = timeline->tracks.count });
		map_put(&self->track_numbers, key, number = timeline->tracks.count);
	}
	take_labels(self, &timeline->tracks.items[number - 1], sample);
	return &timeline->tracks.items[number - 1];
}

static bool timeline_begin(struct sink *sink, const struct profile_header *header,
			   struct error *err)
{
	(void)err;
	header_copy_set(&sink_of(sink)->copy, header);
	return true;
}

static bool timeline_sample(struct sink *sink, const struct sample *sample, struct error *err)
{
	struct timeline_sink *self = sink_of(sink);
	struct spool *spool = &self->timeline.spool;
	struct track *track = track_of(self, sample);
	size_t type_count = self->copy.header.type_count;

	self->stack.count = 0;
	add_state_frame(self, sample);
	frame_each(frame, sample)
		vec_push(&self->stack, frame_index(self, frame));

	uint64_t hash = hash_bytes(self->stack.items, self->stack.count * sizeof(uint32_t));
	struct record record = { sample->time_ns,
				 hash == track->last_stack ? 0 : self->stack.count };

	track->last_stack = hash;
	self->has_times |= sample->time_ns != SAMPLE_NO_TIME;
	for (size_t i = 0; i < type_count; i++) {
		track->totals[i] = amount_sum(track->totals[i], MAX(sample->values[i], 0));
		self->has_negative[i] |= sample->values[i] < 0;
	}
	spool_add(spool, track->lane, &record, sizeof(record));
	spool_add(spool, track->lane, self->stack.items, record.depth * sizeof(uint32_t));
	spool_add(spool, track->lane, sample->values, type_count * sizeof(int64_t));
	return spool_check(spool, err);
}

/* Wall time is what shows every thread, so it is used unless the user asked for something else. */
static void choose_column(struct timeline_sink *self)
{
	struct timeline *timeline = &self->timeline;
	const struct profile_header *header = timeline->header;
	size_t usual = timeline->footer->default_type;

	for (size_t i = 0; i < header->type_count; i++) {
		if (strcmp(header->types[i].name, "wall") == 0)
			usual = i;
	}
	timeline->column =
		timeline->footer->default_was_chosen ? timeline->footer->default_type : usual;
	timeline->is_timed = self->has_times && timeline->column == usual &&
			     unit_ns(header->types[usual].unit) == 1;
	if (self->has_negative[timeline->column])
		notes_add(
			timeline->out->notes,
			"a timeline cannot hold negative values, so samples with those were left out");
}

static int64_t id_of(const struct track *track, const char *key, int64_t otherwise)
{
	const struct label *label = labels_find(track->labels, track->label_count, key);

	return label && !label->text ? label->number : otherwise;
}

static int compare_tracks(const void *first, const void *second)
{
	const struct track *a = first, *b = second;

	return COMPARE(a->pid, b->pid) ?: COMPARE(a->tid, b->tid);
}

static void arrange_tracks(struct timeline *timeline)
{
	AUTO(intern_deinit) struct intern processes = { 0 };
	size_t kept = 0;

	vec_each(track, &timeline->tracks) {
		const char *process =
			track_text(track, LABEL_PID) ?: track_text(track, LABEL_PROCESS_NAME) ?: "";

		track->pid =
			id_of(track, LABEL_PID,
			      FIRST_MADE_UP_ID + intern_add(&processes, process, strlen(process)));
		track->tid = id_of(track, LABEL_TID, 2 * FIRST_MADE_UP_ID + track->lane);
		if (track->totals[timeline->column])
			timeline->tracks.items[kept++] = *track;
	}
	timeline->tracks.count = kept;
	vec_sort(&timeline->tracks, compare_tracks);
	if (!kept)
		notes_add(timeline->out->notes, "the timeline is empty, as no sample has any '%s'",
			  timeline->header->types[timeline->column].name);
}

static bool timeline_end(struct sink *sink, const struct profile_footer *footer, struct error *err)
{
	struct timeline_sink *self = sink_of(sink);
	struct timeline *timeline = &self->timeline;

	timeline->footer = footer;
	timeline->frames = self->catalog.locations.items;
	timeline->frame_count = self->catalog.locations.count;
	choose_column(self);
	arrange_tracks(timeline);
	return self->write(timeline, err) && spool_check(&timeline->spool, err);
}

static void timeline_destroy(struct sink *sink)
{
	struct timeline_sink *self = sink_of(sink);

	vec_deinit(&self->timeline.tracks);
	spool_deinit(&self->timeline.spool);
	header_copy_deinit(&self->copy);
	catalog_deinit(&self->catalog);
	map_deinit(&self->frame_numbers);
	map_deinit(&self->track_numbers);
	vec_deinit(&self->stack);
	buffer_deinit(&self->text);
	free(self);
}

struct sink *timeline_create(struct stream *out,
			     bool (*write)(struct timeline *timeline, struct error *err))
{
	struct timeline_sink *self = xcalloc(1, sizeof(*self));

	self->sink = (struct sink){ timeline_begin, timeline_sample, NULL, timeline_end,
				    timeline_destroy };
	self->write = write;
	self->timeline.out = out;
	self->timeline.header = &self->copy.header;
	self->timeline.spool.beside = out->destination;
	return &self->sink;
}

static bool read_stack(struct span_reader *reader, size_t depth)
{
	vec_reserve(&reader->ahead, depth);
	reader->ahead.count = depth;
	while (depth--) {
		if (!spool_next(&reader->records, &reader->ahead.items[depth], sizeof(uint32_t)))
			return false;
	}
	return true;
}

/* Reads the next sample that has a length. One that would overlap the one before is put after it.
 */
static void read_ahead(struct span_reader *reader)
{
	const struct timeline *timeline = reader->timeline;
	int64_t values[VALUES_MAX];
	struct record record;

	do {
		reader->has_ahead = spool_next(&reader->records, &record, sizeof(record)) &&
				    (!record.depth || read_stack(reader, record.depth)) &&
				    spool_next(&reader->records, values,
					       timeline->header->type_count * sizeof(*values));
		if (!reader->has_ahead)
			return;
	} while (values[timeline->column] <= 0);
	reader->ahead_start = timeline->is_timed ? MAX(record.time_ns, reader->now) : reader->now;
	reader->ahead_length = values[timeline->column];
}

struct span_reader timeline_read(struct timeline *timeline, const struct track *track)
{
	struct span_reader reader = { timeline,
				      .records = spool_read(&timeline->spool, track->lane) };

	read_ahead(&reader);
	return reader;
}

bool span_reader_next(struct span_reader *reader, struct span *span_out)
{
	if (!reader->has_ahead)
		return false;
	*span_out = (struct span){ .start = reader->now, .end = reader->ahead_start };
	if (reader->ahead_start > reader->now) {
		reader->now = reader->ahead_start;
		return true;
	}

	size_t depth = reader->ahead.count, size = depth * sizeof(uint32_t);

	vec_reserve(&reader->shown, depth);
	memcpy(reader->shown.items, reader->ahead.items, size);
	do {
		reader->now = amount_sum(reader->now, reader->ahead_length);
		read_ahead(reader);
	} while (reader->has_ahead && reader->ahead_start == reader->now &&
		 reader->ahead.count == depth &&
		 !memcmp(reader->ahead.items, reader->shown.items, size));
	span_out->end = reader->now;
	span_out->frames = reader->shown.items;
	span_out->depth = depth;
	return true;
}

void span_reader_deinit(struct span_reader *reader)
{
	spool_reader_deinit(&reader->records);
	vec_deinit(&reader->shown);
	vec_deinit(&reader->ahead);
}

static void add_member(struct buffer *out, const char *key, const char *text)
{
	buffer_printf(out, "\"%s\":", key);
	text_add_json(out, text);
	buffer_add_byte(out, ',');
}

void timeline_add_extras(const struct timeline *timeline, struct buffer *out)
{
	const struct profile_header *header = timeline->header;
	const struct profile_footer *footer = timeline->footer;

	buffer_add_text(out, "\"sampler\":{");
	add_member(out, "title", header->title);
	add_member(out, "type", header->types[timeline->column].name);
	add_member(out, "unit", header->types[timeline->column].unit);
	add_member(out, "period_type", header->period_type.name);
	add_member(out, "period_unit", header->period_type.unit);
	buffer_printf(out,
		      "\"period\":%" PRId64 ",\"start_unix_ns\":\"%" PRId64
		      "\",\"duration_ns\":%" PRId64 ",\"timed\":%s,\"comments\":[",
		      header->period, header->start_unix_ns, footer->duration_ns,
		      timeline->is_timed ? "true" : "false");
	for (size_t i = 0; i < footer->comment_count; i++) {
		buffer_add(out, ",", i > 0);
		text_add_json(out, footer->comments[i]);
	}
	buffer_add_text(out, "]}");
}
