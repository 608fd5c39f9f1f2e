/*
 * Chrome's trace events. Perfetto does not show the format's own samples, so each span ends the
 * slices of the frames that have left and begins those of the new ones.
 */
#include <inttypes.h>

#include "base/clock.h"
#include "base/text.h"
#include "output/format.h"
#include "output/timeline.h"
#include "output/units.h"

#define TIME_MAX_NS (INT64_MAX / 4)

struct trace {
	struct timeline *timeline;
	struct buffer *out;
	int64_t ns_per_value;
	bool has_events;
	frame_indices open;
	struct buffer moment; /* What follows the name in each event of one thread and time. */

	/* The frames' names as JSON, one after another. */
	struct buffer names;
	VEC(size_t) name_starts;
};

static void start_event(struct trace *trace, char phase)
{
	buffer_add_text(trace->out, trace->has_events ? ",\n{\"ph\":\"" : "\n{\"ph\":\"");
	buffer_add_byte(trace->out, phase);
	buffer_add_text(trace->out, "\",\"name\":");
	trace->has_events = true;
}

static void add_metadata(struct trace *trace, const struct track *track, const char *kind,
			 const char *name)
{
	if (!name || !*name)
		return;
	start_event(trace, 'M');
	buffer_printf(trace->out,
		      "\"%s\",\"pid\":%" PRId64 ",\"tid\":%" PRId64 ",\"args\":{\"name\":", kind,
		      track->pid, track->tid);
	text_add_json(trace->out, name);
	buffer_add_text(trace->out, "}}");
}

static void add_slice_event(struct trace *trace, char phase, uint32_t frame, const char *more)
{
	const size_t *start = &trace->name_starts.items[frame];

	start_event(trace, phase);
	buffer_add(trace->out, trace->names.bytes + start[0], start[1] - start[0]);
	buffer_add_text(trace->out, more);
	buffer_add(trace->out, trace->moment.bytes, trace->moment.size);
}

/*
 * speedscope matches an E event to its B event by name. Where an E and the next B have the same
 * time, name and arguments, it takes them for one empty slice and loses its place in the stack.
 */
static void end_slices(struct trace *trace, const struct span *next, size_t kept)
{
	const struct location *const *frames = trace->timeline->frames;
	const char *next_name = kept < next->depth ? location_name(frames[next->frames[kept]]) : "";

	while (trace->open.count > kept) {
		uint32_t frame = trace->open.items[--trace->open.count];
		bool is_ambiguous = strcmp(location_name(frames[frame]), next_name) == 0;

		add_slice_event(trace, 'E', frame, is_ambiguous ? ",\"args\":{}" : "");
	}
}

static bool change_stack(struct trace *trace, const struct track *track, const struct span *span,
			 struct error *err)
{
	frame_indices *open = &trace->open;
	size_t common = 0;

	if (span->start > TIME_MAX_NS / trace->ns_per_value)
		return error_set(err, "the values are too large to be shown as times");

	int64_t ns = span->start * trace->ns_per_value;

	trace->moment.size = 0;
	buffer_printf(&trace->moment,
		      ",\"pid\":%" PRId64 ",\"tid\":%" PRId64 ",\"ts\":%" PRId64 ".%03" PRId64 "}",
		      track->pid, track->tid, ns / NS_PER_US, ns % NS_PER_US);
	while (common < MIN(open->count, span->depth) &&
	       open->items[common] == span->frames[common])
		common++;
	end_slices(trace, span, common);
	while (open->count < span->depth) {
		vec_push(open, span->frames[open->count]);
		add_slice_event(trace, 'B', vec_last(open), "");
	}
	return stream_drain(trace->timeline->out, err);
}

static bool write_track(struct trace *trace, const struct track *track, struct error *err)
{
	AUTO(span_reader_deinit) struct span_reader reader = timeline_read(trace->timeline, track);
	struct span span = { 0 };

	if (track == trace->timeline->tracks.items || track[-1].pid != track->pid)
		add_metadata(trace, track, "process_name",
			     track_text(track, LABEL_PROCESS_NAME) ?: track_text(track, LABEL_PID));
	add_metadata(trace, track, "thread_name",
		     track_text(track, LABEL_TASK) ?: track_text(track, LABEL_THREAD_NAME) ?:
		     track_text(track, LABEL_TID));
	while (span_reader_next(&reader, &span)) {
		if (!change_stack(trace, track, &span, err))
			return false;
	}
	return change_stack(trace, track, &(struct span){ .start = span.end }, err);
}

static bool write_trace(struct timeline *timeline, struct error *err)
{
	const struct value_type *type = &timeline->header->types[timeline->column];
	struct trace trace = { timeline, &timeline->out->pending,
			       .ns_per_value = unit_ns(type->unit) ?: NS_PER_US };
	bool written = true;

	if (!unit_ns(type->unit))
		notes_add(timeline->out->notes,
			  "'%s' is not a time, so the trace shows each 1 of it as a microsecond",
			  type->name);
	vec_push(&trace.name_starts, 0);
	for (size_t i = 0; i < timeline->frame_count; i++) {
		text_add_json(&trace.names, location_name(timeline->frames[i]));
		vec_push(&trace.name_starts, trace.names.size);
	}

	/* Older versions of Perfetto stop at the first key that they do not know. */
	buffer_add_text(trace.out, "{\"traceEvents\":[");
	for (size_t i = 0; written && i < timeline->tracks.count; i++)
		written = write_track(&trace, &timeline->tracks.items[i], err);
	buffer_add_text(trace.out, "\n],\n");
	timeline_add_extras(timeline, trace.out);
	buffer_add_text(trace.out, "}\n");
	vec_deinit(&trace.open);
	buffer_deinit(&trace.moment);
	buffer_deinit(&trace.names);
	vec_deinit(&trace.name_starts);
	return written;
}

struct sink *chrome_writer_create(struct stream *out)
{
	return timeline_create(out, write_trace);
}
