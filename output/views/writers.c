#include "output/views/writers.h"

#include "output/views/page.h"
#include "output/views/report.h"
#include "output/views/svg.h"

struct view_writer {
	struct sink sink;
	struct stream *out;
	struct tally *tally;
	void (*render)(struct buffer *out, const struct tally *tally);
};

static struct view_writer *writer_of(struct sink *sink)
{
	return CONTAINER_OF(sink, struct view_writer, sink);
}

static bool writer_begin(struct sink *sink, const struct profile_header *header, struct error *err)
{
	struct sink *tally = &writer_of(sink)->tally->sink;

	return tally->begin(tally, header, err);
}

static bool writer_sample(struct sink *sink, const struct sample *sample, struct error *err)
{
	struct sink *tally = &writer_of(sink)->tally->sink;

	return tally->sample(tally, sample, err);
}

static bool writer_end(struct sink *sink, const struct profile_footer *footer, struct error *err)
{
	struct view_writer *writer = writer_of(sink);
	struct tally *tally = writer->tally;

	if (!tally->sink.end(&tally->sink, footer, err))
		return false;
	for (size_t own = footer->comment_count; own < tally->footer.comment_count; own++)
		notes_add(writer->out->notes, "%s", tally->footer.comments[own]);
	writer->render(&writer->out->pending, tally);
	return true;
}

static void writer_destroy(struct sink *sink)
{
	tally_destroy(writer_of(sink)->tally);
	free(writer_of(sink));
}

static struct sink *writer_create(struct stream *out,
				  void (*render)(struct buffer *out, const struct tally *tally))
{
	struct view_writer *writer = xmalloc(sizeof(*writer));

	*writer = (struct view_writer){
		.sink = { .begin = writer_begin,
			  .sample = writer_sample,
			  .end = writer_end,
			  .destroy = writer_destroy },
		.out = out,
		.tally = tally_create(TALLY_LIMIT_BYTES),
		.render = render,
	};
	return &writer->sink;
}

static void text_add(struct buffer *out, const struct tally *tally)
{
	struct report_request everything = { .type = tally->footer.default_type, .rows = SIZE_MAX };
	AUTO(report_deinit) struct report report = report_compute(tally, &everything);

	report_add_text(out, &report, SIZE_MAX);
}

struct sink *html_writer_create(struct stream *out)
{
	return writer_create(out, page_add);
}

struct sink *svg_writer_create(struct stream *out)
{
	return writer_create(out, svg_add);
}

struct sink *text_writer_create(struct stream *out)
{
	return writer_create(out, text_add);
}
