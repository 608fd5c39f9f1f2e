/*
 * Folded stacks, merged and sorted. The column is known only at the end, so lines keep all their
 * values until then. If they outgrow memory, sorted batches wait in a spool; a stack may then have
 * a line in several, which the format allows.
 */
#include <inttypes.h>

#include "base/text.h"
#include "output/format.h"
#include "output/spool.h"
#include "output/units.h"
#include "output/views/frame.h"
#include "profile/amount.h"
#include "profile/copies.h"

enum {
	BATCH_LIMIT_BYTES = 16 << 20
};

struct folded_line {
	size_t depth;
	const char **names; /* Interned; the root first. */
	int64_t values[];
};

struct folded_writer {
	struct sink sink;
	struct stream *out;
	struct header_copy copy;
	struct spool spool; /* Of a line's values, its text's size and its text. */
	struct buffer text;
	VEC(const char *) names; /* The leaf first. */

	/* The batch. */
	struct intern texts;
	struct map names_by_function, lines_by_hash;
	VEC(struct folded_line *) lines;
	struct arena arena;
};

static struct folded_writer *writer_of(struct sink *sink)
{
	return CONTAINER_OF(sink, struct folded_writer, sink);
}

static size_t values_size(const struct folded_writer *writer)
{
	return writer->copy.header.type_count * sizeof(int64_t);
}

/* The format has no escapes. ':' for ';' is what FlameGraph's own tools write. */
static const char *name_of(struct folded_writer *writer, const struct function *function)
{
	const char *name = map_get_pointer(&writer->names_by_function, function->digest);

	if (name)
		return name;
	writer->text.size = 0;
	text_add_printable(&writer->text, function->name);
	for (char *at = buffer_text(&writer->text); (at = strchr(at, ';'));)
		*at = ':';
	name = intern_text(&writer->texts, writer->text.bytes);
	map_put_pointer(&writer->names_by_function, function->digest, name);
	return name;
}

static int compare_lines(const void *first, const void *second)
{
	const struct folded_line *a = *(struct folded_line **)first,
				 *b = *(struct folded_line **)second;

	for (size_t i = 0; i < a->depth && i < b->depth; i++) {
		if (a->names[i] != b->names[i])
			return strcmp(a->names[i], b->names[i]);
	}
	return COMPARE(a->depth, b->depth);
}

static void join_names(const struct folded_line *line, struct buffer *text)
{
	text->size = 0;
	if (line->names[0][0] == '#' || text_starts_with(line->names[0], "// "))
		buffer_add_byte(text, '\\'); /* It would be a comment. */
	for (size_t i = 0; i < line->depth; i++) {
		buffer_add(text, ";", i > 0);
		buffer_add_text(text, line->names[i]);
	}

	/* flamegraph.pl would read "worker 3 17" as two counts. */
	char *space = strrchr(buffer_text(text), ' ');

	if (space && !space[1 + strspn(space + 1, "0123456789.")])
		*space = '_';
}

static void forget_batch(struct folded_writer *writer)
{
	intern_deinit(&writer->texts);
	map_deinit(&writer->names_by_function);
	map_deinit(&writer->lines_by_hash);
	vec_deinit(&writer->lines);
	arena_deinit(&writer->arena);
}

static bool spool_batch(struct folded_writer *writer, struct error *err)
{
	vec_sort(&writer->lines, compare_lines);
	vec_each(line, &writer->lines) {
		join_names(*line, &writer->text);
		spool_add(&writer->spool, 0, (*line)->values, values_size(writer));
		spool_add(&writer->spool, 0, &writer->text.size, sizeof(size_t));
		spool_add(&writer->spool, 0, writer->text.bytes, writer->text.size);
	}
	forget_batch(writer);
	return spool_check(&writer->spool, err);
}

static size_t batch_bytes(const struct folded_writer *writer)
{
	return intern_size_bytes(&writer->texts) + writer->arena.size_bytes +
	       (writer->names_by_function.capacity + writer->lines_by_hash.capacity) *
		       sizeof(struct map_slot);
}

static bool folded_begin(struct sink *sink, const struct profile_header *header, struct error *err)
{
	(void)err;
	header_copy_set(&writer_of(sink)->copy, header);
	return true;
}

static bool folded_sample(struct sink *sink, const struct sample *sample, struct error *err)
{
	struct folded_writer *writer = writer_of(sink);

	writer->names.count = 0;
	frame_each(frame, sample)
		vec_push(&writer->names, name_of(writer, frame.line->function));

	size_t depth = writer->names.count, names_size = depth * sizeof(char *);
	uint64_t hash = hash_bytes(writer->names.items, names_size);
	struct folded_line *line = map_get_pointer(&writer->lines_by_hash, hash);

	if (!line) {
		line = arena_alloc(&writer->arena, sizeof(*line) + values_size(writer));
		line->names = arena_alloc(&writer->arena, names_size);
		while (depth)
			line->names[line->depth++] = writer->names.items[--depth];
		map_put_pointer(&writer->lines_by_hash, hash, line);
		vec_push(&writer->lines, line);
	}
	amounts_add(line->values, sample->values, writer->copy.header.type_count);
	return batch_bytes(writer) <= BATCH_LIMIT_BYTES || spool_batch(writer, err);
}

/* How much of the column a count of 1 stands for. Only time is counted in periods. */
static int64_t count_unit(const struct profile_header *header, size_t column)
{
	int64_t value_ns = unit_ns(header->types[column].unit), period_ns;

	if (!value_ns ||
	    __builtin_mul_overflow(header->period, unit_ns(header->period_type.unit), &period_ns))
		return 1;
	return MAX(period_ns / value_ns, 1);
}

/* Running totals are rounded, not lines, so the whole and every subtree are right to within 1. */
static bool write_lines(struct folded_writer *writer, size_t column, struct error *err)
{
	AUTO(spool_reader_deinit) struct spool_reader lines = spool_read(&writer->spool, 0);
	const char *type = writer->copy.header.types[column].name;
	int64_t unit = count_unit(&writer->copy.header, column);
	int64_t values[VALUES_MAX], total = unit / 2, written = 0;
	struct stream *out = writer->out;
	size_t size;

	while (spool_next(&lines, values, values_size(writer)) &&
	       spool_next(&lines, &size, sizeof(size)) &&
	       spool_next(&lines, buffer_reserve(&out->pending, size), size)) {
		if (values[column] < 0)
			notes_add(out->notes,
				  "folded stacks cannot hold negative values, so stacks "
				  "with those were left out");
		total = amount_sum(total, MAX(values[column], 0));
		if (total / unit == written)
			continue;
		out->pending.size += size;
		buffer_printf(&out->pending, " %" PRId64 "\n", total / unit - written);
		written = total / unit;
		if (!stream_drain(out, err))
			return false;
	}
	if (!written)
		notes_add(out->notes,
			  "the folded stacks are empty, as '%s' adds up to less than one count. "
			  "--value chooses another sample type",
			  type);
	return spool_check(&writer->spool, err);
}

static bool folded_end(struct sink *sink, const struct profile_footer *footer, struct error *err)
{
	return spool_batch(writer_of(sink), err) &&
	       write_lines(writer_of(sink), footer->default_type, err);
}

static void folded_destroy(struct sink *sink)
{
	struct folded_writer *writer = writer_of(sink);

	forget_batch(writer);
	header_copy_deinit(&writer->copy);
	spool_deinit(&writer->spool);
	buffer_deinit(&writer->text);
	vec_deinit(&writer->names);
	free(writer);
}

struct sink *folded_writer_create(struct stream *out)
{
	struct folded_writer *writer = xcalloc(1, sizeof(*writer));

	writer->sink =
		(struct sink){ folded_begin, folded_sample, NULL, folded_end, folded_destroy };
	writer->out = out;
	writer->spool.beside = out->destination;
	return &writer->sink;
}
