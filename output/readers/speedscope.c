/* Feeds the profiles of a speedscope file, sampled or evented, to the sink. Each is a thread. */
#include <inttypes.h>
#include <math.h>

#include "output/readers/speedscope_file.h"
#include "output/units.h"

struct speedscope_reader {
	struct speedscope_file file;
	struct reading *reading;
	struct profile_header header;
	struct open_frames open;
	bool is_timed, has_rounded;
	long double origin_ns;
	int64_t end_ns;
};

static bool open_frame(struct speedscope_reader *reader, uint32_t index, struct error *err)
{
	if (index < reader->file.frames.count)
		return open_frames_push(&reader->open, reader->file.frames.items[index], err);
	if (!reader->reading->is_cut)
		return error_set(err, "frame %" PRIu32 " is used, but there are only %zu", index,
				 reader->file.frames.count);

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
		spool_read(&reader->file.spool, lane_of(&reader->file, thread, LANE_STACKS));
	AUTO(spool_reader_deinit)
	struct spool_reader weights =
		spool_read(&reader->file.spool, lane_of(&reader->file, thread, LANE_WEIGHTS));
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
	    (index < reader->file.frames.count &&
	     reader->file.frames.items[index] != *open_frames_leaf(&reader->open)))
		return error_set(err, "it closes a frame that is not the innermost open one");
	reader->open.depth--;
	return true;
}

static bool emit_evented(struct speedscope_reader *reader, const struct thread *thread,
			 struct error *err)
{
	AUTO(spool_reader_deinit)
	struct spool_reader events =
		spool_read(&reader->file.spool, lane_of(&reader->file, thread, LANE_EVENTS));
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
		(struct label){ LABEL_TID, .number = thread - reader->file.threads.items + 1 };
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
	if (reader->reading->is_cut && reader->file.threads.count &&
	    !*vec_last(&reader->file.threads).unit)
		reader->file.threads.count--;
	if (!reader->file.threads.count)
		return error_set(err, reader->reading->is_cut ? READ_CUT_TOO_EARLY
							      : "it holds no profiles");
	vec_each(thread, &reader->file.threads)
		prepare_thread(reader, thread);
	if (!extras->header.type_count)
		header->title = reader->file.title;
	else if (header->type_count == 1 && unit_ns(header->types[0].unit))
		header->types[0].name = written->name;
	else if (header->type_count == 1)
		header->types[0] = *written;
	return reading_begin(reader->reading, header, err);
}

static bool emit(struct json_format *format, const struct json_extras *extras, struct error *err)
{
	struct speedscope_reader *reader =
		CONTAINER_OF(format, struct speedscope_reader, file.format);
	struct profile_footer footer = extras->footer;

	if (!begin(reader, extras, err))
		return false;
	vec_each(thread, &reader->file.threads) {
		if (!emit_sampled(reader, thread, err) || !emit_evented(reader, thread, err))
			return reader->reading->sink_failed
				       ? false
				       : error_wrap(err, "profile %td",
						    thread - reader->file.threads.items + 1);
	}
	if (reader->has_rounded)
		reading_warn(reader->reading,
			     "fractional weights were rounded, keeping their total");
	footer.duration_ns = footer.duration_ns ?: reader->end_ns;
	return spool_check(&reader->file.spool, err) && reading_end(reader->reading, &footer, err);
}

static void destroy(struct json_format *format)
{
	struct speedscope_reader *reader =
		CONTAINER_OF(format, struct speedscope_reader, file.format);

	speedscope_file_deinit(&reader->file);
	free(reader->open.slots);
	free(reader);
}

struct json_format *speedscope_reader_create(struct reading *reading)
{
	struct speedscope_reader *reader = xcalloc(1, sizeof(*reader));

	speedscope_file_init(&reader->file, reading);
	reader->reading = reading;
	reader->file.format.emit = emit;
	reader->file.format.destroy = destroy;
	return &reader->file.format;
}
