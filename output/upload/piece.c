#include "output/upload/piece.h"

#include "base/clock.h"
#include "base/text.h"
#include "output/gzip_writer.h"
#include "output/pprof_encoder.h"

const char *tags_find(const tag_list *tags, const char *key, size_t key_length)
{
	vec_each(tag, tags) {
		if (strncmp(*tag, key, key_length) == 0 && (*tag)[key_length] == '=')
			return *tag + key_length + 1;
	}
	return NULL;
}

void tags_offer(tag_list *tags, const char *tag)
{
	if (!tags_find(tags, tag, strcspn(tag, "=")))
		vec_push(tags, xstrdup(tag));
}

void tags_deinit(tag_list *tags)
{
	vec_each(tag, tags)
		free(*tag);
	vec_deinit(tags);
}

void piece_destroy(struct piece *piece)
{
	buffer_deinit(&piece->pprof);
	tags_deinit(&piece->tags);
	free(piece->first_type);
	free(piece);
}

struct cutter {
	const struct column_set *columns;
	const struct piece_limits *limits;
	const tag_list *tags;
	struct profile_header header;
	struct profile_footer footer;
	struct catalog catalog;

	struct pprof_encoder encoder;
	struct buffer samples, frames_part, labels_part;
	size_t sample_count;
	frame_list frames;
	VEC(struct label) labels;
};

static const struct pprof_part *
encode_part(struct cutter *cutter, const struct sample *sample, struct buffer *part,
	    void (*encode)(struct pprof_encoder *, const struct sample *, struct buffer *))
{
	part->size = 0;
	buffer_add(part, &(struct pprof_part){ 0 }, sizeof(struct pprof_part));
	encode(&cutter->encoder, sample, part);
	((struct pprof_part *)part->bytes)->size = part->size - sizeof(struct pprof_part);
	return (struct pprof_part *)part->bytes;
}

static void fit_depth(struct cutter *cutter, struct sample *sample)
{
	if (sample->depth <= cutter->limits->depth)
		return;
	cutter->frames.count = 0;
	for (size_t i = 0; i + 1 < cutter->limits->depth; i++)
		vec_push(&cutter->frames, sample->frames[i]);
	vec_push(&cutter->frames, catalog_named(&cutter->catalog, FRAME_TRUNCATED, NULL));
	sample->frames = cutter->frames.items;
	sample->depth = cutter->frames.count;
}

/* A server would rename a sample's label that has a tag's key. */
static void drop_tagged_labels(struct cutter *cutter, struct sample *sample)
{
	cutter->labels.count = 0;
	for (size_t i = 0; i < sample->label_count; i++) {
		const struct label *label = &sample->labels[i];

		if (!tags_find(cutter->tags, label->key, strlen(label->key)))
			vec_push(&cutter->labels, *label);
	}
	sample->labels = cutter->labels.items;
	sample->label_count = cutter->labels.count;
}

static void add_sample(struct cutter *cutter, struct sample sample)
{
	int64_t values[VALUES_MAX], any = 0;

	for (size_t i = 0; i < cutter->columns->count; i++)
		any |= values[i] = sample.values[cutter->columns->columns[i]];
	if (!any)
		return;
	if (!cutter->sample_count++)
		pprof_encode_header(&cutter->encoder, &cutter->header);
	fit_depth(cutter, &sample);
	drop_tagged_labels(cutter, &sample);

	const struct pprof_part *frames =
		encode_part(cutter, &sample, &cutter->frames_part, pprof_encode_frames);
	const struct pprof_part *labels =
		encode_part(cutter, &sample, &cutter->labels_part, pprof_encode_labels);

	pprof_encode_sample(&cutter->encoder, frames, labels, values, &cutter->samples);
}

static void compress_piece(struct cutter *cutter, struct buffer *out)
{
	AUTO(buffer_deinit) struct buffer footer = { 0 };
	const struct buffer *definitions = &cutter->encoder.definitions;
	struct gzip_writer *gzip = gzip_writer_create((struct gzip_sum){ 0 });

	pprof_encode_footer(&cutter->encoder, &cutter->footer, &footer);
	gzip_writer_add(gzip, definitions->bytes, definitions->size, out);
	gzip_writer_add(gzip, cutter->samples.bytes, cutter->samples.size, out);
	gzip_writer_sync(gzip, out);
	gzip_writer_ending(gzip, &footer, 0, out);
	gzip_writer_destroy(gzip);
}

static void finish_piece(struct cutter *cutter, struct parcel_list *pieces)
{
	struct piece *piece = xcalloc(1, sizeof(*piece));

	compress_piece(cutter, &piece->pprof);
	piece->parcel.size_bytes = sizeof(*piece) + piece->pprof.capacity;
	piece->start_unix_ns = cutter->header.start_unix_ns;
	piece->duration_ns = cutter->footer.duration_ns;
	piece->first_type = xstrdup(cutter->header.types[0].name);
	vec_each(tag, cutter->tags)
		tags_offer(&piece->tags, *tag);
	parcel_list_add(pieces, &piece->parcel);

	pprof_encoder_deinit(&cutter->encoder);
	cutter->encoder = (struct pprof_encoder){ 0 };
	cutter->samples.size = cutter->sample_count = 0;
	/* A store may take profiles with one time and one set of labels for copies of each other.
	 */
	cutter->header.start_unix_ns += NS_PER_MS;
}

static void choose_columns(struct cutter *cutter, const struct tally *tally)
{
	const struct column_set *columns = cutter->columns;

	cutter->header = tally->header;
	cutter->header.type_count = columns->count;
	cutter->header.period_type = columns->period_type;
	memcpy(cutter->header.types, columns->types, sizeof(columns->types));
	cutter->footer.duration_ns = tally->footer.duration_ns;
	if (!cutter->header.start_unix_ns)
		cutter->header.start_unix_ns =
			clock_read_ns(CLOCK_REALTIME) - cutter->footer.duration_ns;
	for (size_t i = 0; i < columns->count; i++) {
		if (columns->columns[i] == tally->footer.default_type)
			cutter->footer.default_type = i;
	}
}

void pieces_cut(const struct tally *tally, const struct column_set *columns,
		const struct piece_limits *limits, const tag_list *tags, struct parcel_list *pieces)
{
	AUTO(tally_cursor_deinit) struct tally_cursor cursor = { 0 };
	struct cutter cutter = { .columns = columns, .limits = limits, .tags = tags };
	VEC(const char *) comments = { 0 };
	struct sample sample;

	choose_columns(&cutter, tally);
	for (size_t i = 0; i < tally->footer.comment_count; i++) {
		if (!text_starts_with(tally->footer.comments[i], TAG_COMMENT_PREFIX))
			vec_push(&comments, tally->footer.comments[i]);
	}
	vec_each(tag, tags) {
		AUTO_FREE char *comment = xasprintf(TAG_COMMENT_PREFIX "%s", *tag);

		vec_push(&comments, catalog_text(&cutter.catalog, comment));
	}
	cutter.footer.comments = comments.items;
	cutter.footer.comment_count = comments.count;

	while (tally_next(tally, &cursor, &sample)) {
		add_sample(&cutter, sample);
		if (cutter.sample_count >= limits->samples ||
		    cutter.encoder.definitions.size + cutter.samples.size >= limits->bytes)
			finish_piece(&cutter, pieces);
	}
	if (cutter.sample_count)
		finish_piece(&cutter, pieces);

	vec_deinit(&comments);
	vec_deinit(&cutter.frames);
	vec_deinit(&cutter.labels);
	buffer_deinit(&cutter.samples);
	buffer_deinit(&cutter.frames_part);
	buffer_deinit(&cutter.labels_part);
	catalog_deinit(&cutter.catalog);
}
