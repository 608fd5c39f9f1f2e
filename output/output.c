#include "output/output.h"

#include <stdatomic.h>
#include <unistd.h>

#include "base/text.h"
#include "output/format.h"

struct output {
	struct sink sink;
	char *path;
	const struct format *format;
	struct destination destination;
	struct stream stream;
	struct sink *writer;
	bool finished;
	_Atomic uint64_t size_bytes;
};

static struct output *output_of(const struct sink *sink)
{
	return CONTAINER_OF(sink, struct output, sink);
}

static const char *shown_path(const struct output *output)
{
	return strcmp(output->path, "-") == 0 ? "standard output" : output->path;
}

/* Follows every call of the writer. */
static bool conclude(struct output *output, bool succeeded, struct error *err)
{
	atomic_store_explicit(&output->size_bytes, output->stream.offset + output->stream.tail.size,
			      memory_order_relaxed);
	return succeeded || error_wrap(err, "cannot write to %s", shown_path(output));
}

static bool output_begin(struct sink *sink, const struct profile_header *header, struct error *err)
{
	struct output *output = output_of(sink);

	return conclude(output, output->writer->begin(output->writer, header, err), err);
}

static bool output_sample(struct sink *sink, const struct sample *sample, struct error *err)
{
	struct output *output = output_of(sink);

	return conclude(output, output->writer->sample(output->writer, sample, err), err);
}

static bool output_flush(struct sink *sink, const struct profile_footer *so_far, struct error *err)
{
	struct output *output = output_of(sink);
	struct sink *writer = output->writer;
	bool flushed = stream_check_reader(&output->stream, err) &&
		       (!writer->flush || writer->flush(writer, so_far, err));

	return conclude(output, flushed, err);
}

static bool output_end(struct sink *sink, const struct profile_footer *footer, struct error *err)
{
	struct output *output = output_of(sink);

	output->finished = output->writer->end(output->writer, footer, err) &&
			   stream_finish(&output->stream, err);
	cleanup_close(&output->destination.direct); /* A pipe's reader is waiting for its end. */
	return conclude(output, output->finished, err);
}

static void output_destroy(struct sink *sink)
{
	struct output *output = output_of(sink);

	sink_destroy(output->writer);
	stream_deinit(&output->stream);
	destination_deinit(&output->destination);
	free(output->path);
	free(output);
}

bool output_check_format(const char *format_name, struct error *err)
{
	return format_named(format_name, err);
}

static bool prepare(struct output *output, struct notes *notes, struct error *err)
{
	if (!destination_open(output->path, &output->destination, err))
		return false;
	if (output->format->is_binary && isatty(output->destination.direct))
		return error_set(err,
				 "it is a terminal, and %s is a binary format. Redirect it, or "
				 "choose another format with -f",
				 output->format->name);
	return stream_init(&output->stream, &output->destination, notes, err);
}

struct sink *output_open_with(const char *path, const struct format *format, struct notes *notes,
			      struct error *err)
{
	struct output *output = xcalloc(1, sizeof(*output));

	output->sink = (struct sink){ output_begin, output_sample, output_flush, output_end,
				      output_destroy };
	output->path = xstrdup(path);
	output->format = format;
	if (!conclude(output, prepare(output, notes, err), err)) {
		output_destroy(&output->sink);
		return NULL;
	}
	output->writer = format->create_writer(&output->stream);
	return &output->sink;
}

/* The note leaves the path out, which would make it a new one for each window. */
static void note_misleading_suffix(const char *path, struct notes *notes)
{
	static const struct {
		const char *suffix, *advice;
	} suffixes[] = {
		{ ".json", "For JSON, end it in .speedscope.json or .trace.json, or use -f" },
		{ ".json.gz", "For JSON, use -f with -o - and pipe it through gzip" },
		{ ".folded.gz", "Use -f folded with -o - and pipe it through gzip" },
		{ ".png", "For a picture, end it in .svg" },
		{ ".pdf", "For a picture, end it in .svg" },
		{ ".csv", "For a table, see 'sampler report --json'" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(suffixes); i++) {
		if (text_ends_with(path, suffixes[i].suffix))
			notes_add(notes, "a name that ends in %s is written as pprof. %s",
				  suffixes[i].suffix, suffixes[i].advice);
	}
}

struct sink *output_open(const char *path, const char *format_name, struct notes *notes,
			 struct error *err)
{
	const struct format *format =
		format_of_path(path) ?: format_named(format_name ?: "pprof", err);

	if (!format_of_path(path) && !format_name)
		note_misleading_suffix(path, notes);
	return format ? output_open_with(path, format, notes, err) : NULL;
}

bool output_check_distinct(struct sink *const *outputs, size_t count, struct error *err)
{
	for (size_t later = 1; later < count; later++) {
		for (size_t earlier = 0; earlier < later; earlier++) {
			const struct output *a = output_of(outputs[earlier]),
					    *b = output_of(outputs[later]);

			if (destination_collides(&a->destination, &b->destination))
				return error_set(err,
						 "%s and %s are the same file. Give each output "
						 "its own",
						 shown_path(a), shown_path(b));
		}
	}
	return true;
}

uint64_t output_size_bytes(const struct sink *output)
{
	return atomic_load_explicit(&output_of(output)->size_bytes, memory_order_relaxed);
}

bool output_is_published(const struct sink *output)
{
	return output_of(output)->stream.published || output_of(output)->finished;
}

static void add_shell_word(struct buffer *out, const char *path)
{
	AUTO_FREE char *word = xasprintf("%s%s", *path == '-' ? "./" : "", path);

	text_add_shell_word(out, word);
}

void output_add_viewing_hint(const struct sink *sink, struct buffer *hint)
{
	const struct output *output = output_of(sink);
	const struct format *format = output->format;

	if (!stream_is_file(&output->stream) || !(format->hint_before || format->hint_after))
		return;
	buffer_add_text(hint, format->hint_before ?: "");
	add_shell_word(hint, output->path);
	buffer_add_text(hint, format->hint_after ?: "");
}
