/* speedscope's JSON: a sampled profile for each track, in which an empty stack is a gap. */
#include <inttypes.h>

#include "base/text.h"
#include "output/format.h"
#include "output/timeline.h"
#include "output/units.h"
#include "version.h"

static bool write_frames(struct timeline *timeline, struct error *err)
{
	struct buffer *out = &timeline->out->pending;

	buffer_add_text(out, "\"shared\":{\"frames\":[");
	for (size_t i = 0; i < timeline->frame_count; i++) {
		const struct location *frame = timeline->frames[i];
		const struct function *function = frame->lines[0].function;

		buffer_add_text(out, i ? ",\n{\"name\":" : "\n{\"name\":");
		text_add_json(out, function->name);
		if (*function->file) {
			buffer_add_text(out, ",\"file\":");
			text_add_json(out, function->file);
		}
		if (function->start_line > 0)
			buffer_printf(out, ",\"line\":%" PRId64, function->start_line);
		if (frame->mapping) {
			buffer_add_text(out, ",\"mapping\":");
			text_add_json(out, frame->mapping->path);
		}
		buffer_add_byte(out, '}');
		if (!stream_drain(timeline->out, err))
			return false;
	}
	buffer_add_text(out, "]},\n");
	return true;
}

/* As in "worker 1234", after "nginx 1200: " where there are several processes. */
static void add_name(const struct timeline *timeline, const struct track *track, struct buffer *out)
{
	AUTO(buffer_deinit) struct buffer name = { 0 };
	const struct label *tid = labels_find(track->labels, track->label_count, LABEL_TID);
	const char *process = track_text(track, LABEL_PROCESS_NAME);
	const char *own = track_text(track, LABEL_TASK) ?: track_text(track, LABEL_THREAD_NAME);

	if (timeline->tracks.count &&
	    timeline->tracks.items[0].pid != vec_last(&timeline->tracks).pid)
		buffer_printf(&name, "%s %" PRId64 ": ", process ?: "process", track->pid);
	if (tid && !tid->text)
		buffer_printf(&name, "%s %" PRId64, own ?: "thread", tid->number);
	else
		buffer_add_text(&name, own ?: track_text(track, LABEL_TID) ?: process ?: "all threads");
	text_add_json(out, buffer_text(&name));
}

static void add_labels(const struct track *track, struct buffer *out)
{
	for (size_t i = 0; i < track->label_count; i++) {
		const struct label *label = &track->labels[i];

		buffer_printf(out, "%s\"%s\":", i ? "," : "", label->key);
		if (label->text)
			text_add_json(out, label->text);
		else
			buffer_printf(out, "%" PRId64, label->number);
	}
}

/* Most of a file is these numbers, and printf would take most of the time. */
static void add_stack(const struct span *span, struct buffer *out)
{
	buffer_add_text(out, "\n[");
	for (size_t i = 0; i < span->depth; i++) {
		char digits[12], *first = digits + sizeof(digits);
		uint32_t index = span->frames[i];

		do
			*--first = (char)('0' + index % 10);
		while (index /= 10);
		if (i)
			*--first = ',';
		buffer_add(out, first, digits + sizeof(digits) - first);
	}
	buffer_add_byte(out, ']');
}

/* Writes an array with an item for each span, and gives the end of the last. */
static bool write_spans(struct timeline *timeline, const struct track *track, bool as_weights,
			int64_t *end_out, struct error *err)
{
	AUTO(span_reader_deinit) struct span_reader reader = timeline_read(timeline, track);
	struct buffer *out = &timeline->out->pending;
	struct span span = { 0 };

	buffer_add_text(out, as_weights ? "\n\"weights\":[" : "\n\"samples\":[");
	while (track->totals[timeline->column] && span_reader_next(&reader, &span)) {
		buffer_add(out, ",", span.start > 0);
		if (as_weights)
			buffer_printf(out, "%" PRId64, span.end - span.start);
		else
			add_stack(&span, out);
		if (!stream_drain(timeline->out, err))
			return false;
	}
	buffer_add_text(out, "],");
	*end_out = span.end;
	return true;
}

/* The weights come first, so that a file cut short among the stacks is still of use. */
static bool write_profile(struct timeline *timeline, const struct track *track, struct error *err)
{
	const char *unit = timeline->header->types[timeline->column].unit;
	struct buffer *out = &timeline->out->pending;
	int64_t end;

	buffer_add_text(out, "\n{\"type\":\"sampled\",\"name\":");
	add_name(timeline, track, out);
	buffer_printf(out, ",\"unit\":\"%s\",\"labels\":{",
		      unit_ns(unit) || strcmp(unit, "bytes") == 0 ? unit : "none");
	add_labels(track, out);
	buffer_add_text(out, "},\"startValue\":0,");
	if (!write_spans(timeline, track, true, &end, err) ||
	    !write_spans(timeline, track, false, &end, err))
		return false;
	buffer_printf(out, "\"endValue\":%" PRId64 "}", end);
	return true;
}

static size_t busiest_track(const struct timeline *timeline)
{
	const struct track *tracks = timeline->tracks.items;
	size_t type = timeline->footer->default_type, busiest = 0;

	for (size_t i = 1; i < timeline->tracks.count; i++) {
		if (tracks[i].totals[type] > tracks[busiest].totals[type])
			busiest = i;
	}
	return busiest;
}

static bool write_speedscope(struct timeline *timeline, struct error *err)
{
	struct buffer *out = &timeline->out->pending;

	buffer_add_text(out, "{\"$schema\":\"https://www.speedscope.app/file-format-schema.json\","
			     "\"exporter\":\"sampler@" SAMPLER_VERSION "\",\"name\":");
	text_add_json(out, *timeline->header->title ? timeline->header->title : "profile");
	buffer_printf(out, ",\"activeProfileIndex\":%zu,\n", busiest_track(timeline));
	timeline_add_extras(timeline, out);
	buffer_add_text(out, ",\n");
	if (!write_frames(timeline, err))
		return false;
	buffer_add_text(out, "\"profiles\":[");
	if (!timeline->tracks.count && !write_profile(timeline, &(struct track){ 0 }, err))
		return false;
	vec_each(track, &timeline->tracks) {
		buffer_add(out, ",", track > timeline->tracks.items);
		if (!write_profile(timeline, track, err))
			return false;
	}
	buffer_add_text(out, "]}\n");
	return true;
}

struct sink *speedscope_writer_create(struct stream *out)
{
	return timeline_create(out, write_speedscope);
}
