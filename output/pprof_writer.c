/*
 * Streams a pprof file that is valid after every flush, in bounded memory.
 *
 * Equal stacks are summed in a table, and a flush appends what each has gained since the last.
 * The footer is part of the gzip ending, which the next flush overwrites. Once repeats make up
 * half of the file, it is compacted: the table's totals go to a new file that replaces it.
 * When the table is full, the file so far is sealed and the table starts afresh; compaction copies
 * the sealed part as it is.
 */
#include "output/format.h"
#include "output/gzip_writer.h"
#include "output/pprof_encoder.h"
#include "profile/amount.h"
#include "profile/copies.h"
#include "profile/digest.h"

enum {
	STACKS_LIMIT_BYTES = 20 << 20,
	TABLES_LIMIT_BYTES = 6 << 20,
	REPEATS_WORTH_COMPACTING_BYTES = 256 << 10,
	BATCH_BYTES = 32 << 10,
};

/* Threads share frames and stacks share labels, so each part is kept once. */
struct stack {
	const struct pprof_part *frames, *labels;
	bool is_waiting, was_written;
	int64_t values[]; /* The totals, then the part of each that is not written yet. */
};

typedef VEC(struct stack *) stack_list;

struct pprof_writer {
	struct sink sink;
	struct stream *out;
	struct gzip_writer *gzip;
	struct pprof_encoder encoder;
	struct footer_copy footer;
	struct buffer scratch;

	uint64_t sealed_bytes;
	struct gzip_sum sealed_sum;

	/* These describe what follows the sealed part. */
	struct arena arena;
	struct map stacks_by_digest, parts_by_digest;
	stack_list stacks, waiting;
	size_t definitions_written;
	uint64_t plain_bytes, repeated_plain_bytes; /* Before compression. */
	uint64_t retry_at_bytes;		    /* The size at which to try compacting again. */
};

static struct pprof_writer *writer_of(struct sink *sink)
{
	return CONTAINER_OF(sink, struct pprof_writer, sink);
}

static int64_t *unwritten_values(const struct pprof_writer *writer, struct stack *stack)
{
	return stack->values + writer->encoder.type_count;
}

/* Equal frames go side by side, where gzip stores them once. */
static int compare_stacks(const void *first, const void *second)
{
	const struct stack *a = *(struct stack **)first, *b = *(struct stack **)second;

	return COMPARE(a->frames->number, b->frames->number)
		       ?: COMPARE(a->labels->number, b->labels->number);
}

/* Writes either the totals of all stacks with all definitions, or only what is new. */
static bool write_table(struct pprof_writer *writer, bool whole, struct gzip_writer *gzip,
			struct stream *out, struct error *err)
{
	struct buffer *definitions = &writer->encoder.definitions, *batch = &writer->scratch;
	size_t first = whole ? 0 : writer->definitions_written;
	stack_list *stacks = whole ? &writer->stacks : &writer->waiting;

	vec_sort(stacks, compare_stacks);
	gzip_writer_add(gzip, buffer_text(definitions) + first, definitions->size - first,
			&out->pending);
	batch->size = 0;
	vec_each(each, stacks) {
		struct stack *stack = *each;

		pprof_encode_sample(&writer->encoder, stack->frames, stack->labels,
				    whole ? stack->values : unwritten_values(writer, stack), batch);
		if (batch->size < BATCH_BYTES)
			continue;
		gzip_writer_add(gzip, batch->bytes, batch->size, &out->pending);
		batch->size = 0;
		if (!stream_drain(out, err))
			return false;
	}
	gzip_writer_add(gzip, batch->bytes, batch->size, &out->pending);
	gzip_writer_sync(gzip, &out->pending);
	return true;
}

static bool write_news(struct pprof_writer *writer, struct error *err)
{
	if (!write_table(writer, false, writer->gzip, writer->out, err))
		return false;
	writer->plain_bytes += writer->encoder.definitions.size - writer->definitions_written;
	writer->definitions_written = writer->encoder.definitions.size;
	vec_each(each, &writer->waiting) {
		struct stack *stack = *each;
		size_t size = stack->frames->size + stack->labels->size;

		writer->plain_bytes += size;
		writer->repeated_plain_bytes += stack->was_written ? size : 0;
		stack->is_waiting = false;
		stack->was_written = true;
		memset(unwritten_values(writer, stack), 0,
		       writer->encoder.type_count * sizeof(int64_t));
	}
	writer->waiting.count = 0;
	return true;
}

static void add_ending(struct pprof_writer *writer, const struct gzip_writer *gzip,
		       size_t least_bytes, struct buffer *out)
{
	writer->scratch.size = 0;
	pprof_encode_footer(&writer->encoder, &writer->footer.footer, &writer->scratch);
	gzip_writer_ending(gzip, &writer->scratch, least_bytes, out);
}

static bool checkpoint(struct pprof_writer *writer, const struct gzip_writer *gzip,
		       struct stream *out, struct error *err)
{
	AUTO(buffer_deinit) struct buffer ending = { 0 };

	add_ending(writer, gzip, out->tail.size - MIN(out->pending.size, out->tail.size), &ending);
	return stream_checkpoint(out, &ending, err);
}

/* Follows a checkpoint. If it fails, as on a nearly full disk, the file is merely larger. */
static void compact(struct pprof_writer *writer)
{
	struct gzip_writer *gzip = gzip_writer_create(writer->sealed_sum);
	struct stream successor;
	struct error err;

	if (stream_init_successor(&successor, writer->out, writer->sealed_bytes, &err) &&
	    write_table(writer, true, gzip, &successor, &err) &&
	    checkpoint(writer, gzip, &successor, &err)) {
		stream_deinit(writer->out);
		*writer->out = successor;
		gzip_writer_destroy(writer->gzip);
		writer->gzip = gzip;
		writer->plain_bytes -= writer->repeated_plain_bytes;
		writer->repeated_plain_bytes = 0;
	} else {
		writer->retry_at_bytes = 2 * writer->out->offset;
		stream_deinit(&successor);
		gzip_writer_destroy(gzip);
	}
}

/* Compacts if that would save at least 1/`part` of the file, and `least_bytes`. */
static void compact_if_worthwhile(struct pprof_writer *writer, unsigned part, uint64_t least_bytes)
{
	uint64_t size = writer->out->offset;
	double repeated = (double)writer->repeated_plain_bytes / (double)(writer->plain_bytes + 1);
	uint64_t saving = (uint64_t)(repeated * (double)(size - writer->sealed_bytes));

	if (saving >= MAX(size / part, least_bytes) && size >= writer->retry_at_bytes)
		compact(writer);
}

static void forget_stacks(struct pprof_writer *writer)
{
	arena_deinit(&writer->arena);
	map_deinit(&writer->stacks_by_digest);
	map_deinit(&writer->parts_by_digest);
	vec_deinit(&writer->stacks);
	vec_deinit(&writer->waiting);
}

static bool seal(struct pprof_writer *writer, struct error *err)
{
	if (!write_news(writer, err))
		return false;
	if (writer->out->published) {
		if (!checkpoint(writer, writer->gzip, writer->out, err))
			return false;
		compact_if_worthwhile(writer, 8, REPEATS_WORTH_COMPACTING_BYTES);
	}
	writer->sealed_bytes = writer->out->offset + writer->out->pending.size;
	writer->sealed_sum = gzip_writer_restart(writer->gzip);
	writer->definitions_written = writer->plain_bytes = writer->repeated_plain_bytes = 0;
	buffer_deinit(&writer->encoder.definitions);
	forget_stacks(writer);
	if (pprof_encoder_table_bytes(&writer->encoder) > TABLES_LIMIT_BYTES)
		pprof_encoder_forget(&writer->encoder);
	return true;
}

static bool is_full(const struct pprof_writer *writer)
{
	size_t indexes = (writer->stacks_by_digest.capacity + writer->parts_by_digest.capacity) *
				 sizeof(struct map_slot) +
			 (writer->stacks.capacity + writer->waiting.capacity) * sizeof(void *);

	return writer->arena.size_bytes + indexes + writer->encoder.definitions.size >
		       STACKS_LIMIT_BYTES ||
	       pprof_encoder_table_bytes(&writer->encoder) > TABLES_LIMIT_BYTES;
}

static const struct pprof_part *part_of(struct pprof_writer *writer, const struct sample *sample,
					uint64_t digest, __typeof__(pprof_encode_frames) *encode)
{
	struct pprof_part *part = map_get_pointer(&writer->parts_by_digest, digest);
	struct buffer *encoded = &writer->scratch;

	if (part)
		return part;
	encoded->size = 0;
	encode(&writer->encoder, sample, encoded);
	part = arena_alloc(&writer->arena, sizeof(*part) + encoded->size);
	part->number = writer->parts_by_digest.count;
	part->size = encoded->size;
	memcpy(part->bytes, buffer_text(encoded), encoded->size);
	map_put_pointer(&writer->parts_by_digest, digest, part);
	return part;
}

static bool pprof_begin(struct sink *sink, const struct profile_header *header, struct error *err)
{
	(void)err;
	pprof_encode_header(&writer_of(sink)->encoder, header);
	return true;
}

static bool pprof_sample(struct sink *sink, const struct sample *sample, struct error *err)
{
	struct pprof_writer *writer = writer_of(sink);
	uint64_t frames = frames_digest(sample->frames, sample->depth);
	uint64_t labels = labels_digest(sample->labels, sample->label_count);
	size_t type_count = writer->encoder.type_count;
	struct stack *stack =
		map_get_pointer(&writer->stacks_by_digest, hash_combine(frames, labels));

	if (!stack) {
		if (is_full(writer) && !seal(writer, err))
			return false;
		stack = arena_alloc(&writer->arena,
				    sizeof(*stack) + 2 * type_count * sizeof(int64_t));
		stack->frames = part_of(writer, sample, frames, pprof_encode_frames);
		stack->labels = part_of(writer, sample, labels, pprof_encode_labels);
		map_put_pointer(&writer->stacks_by_digest, hash_combine(frames, labels), stack);
		vec_push(&writer->stacks, stack);
	}
	amounts_add(stack->values, sample->values, type_count);
	amounts_add(unwritten_values(writer, stack), sample->values, type_count);
	if (!stack->is_waiting)
		vec_push(&writer->waiting, stack);
	stack->is_waiting = true;
	return true;
}

static bool save(struct pprof_writer *writer, const struct profile_footer *footer,
		 struct error *err)
{
	footer_copy_set(&writer->footer, footer);
	if (!write_news(writer, err))
		return false;
	if (stream_is_file(writer->out))
		return checkpoint(writer, writer->gzip, writer->out, err);
	add_ending(writer, writer->gzip, 0, &writer->out->pending);
	return true;
}

static bool pprof_flush(struct sink *sink, const struct profile_footer *so_far, struct error *err)
{
	struct pprof_writer *writer = writer_of(sink);

	/* A pipe cannot be valid before its end, so repeating stacks there would gain nothing. */
	if (!stream_is_file(writer->out))
		return true;
	if (!save(writer, so_far, err))
		return false;
	compact_if_worthwhile(writer, 2, REPEATS_WORTH_COMPACTING_BYTES);
	return true;
}

static bool pprof_end(struct sink *sink, const struct profile_footer *footer, struct error *err)
{
	struct pprof_writer *writer = writer_of(sink);
	bool was_flushed = writer->out->published;

	if (!save(writer, footer, err))
		return false;
	writer->retry_at_bytes = 0;
	if (was_flushed && !writer->sealed_bytes)
		compact(writer);
	else
		compact_if_worthwhile(writer, 50, 1);
	return true;
}

static void pprof_destroy(struct sink *sink)
{
	struct pprof_writer *writer = writer_of(sink);

	forget_stacks(writer);
	buffer_deinit(&writer->scratch);
	footer_copy_deinit(&writer->footer);
	pprof_encoder_deinit(&writer->encoder);
	gzip_writer_destroy(writer->gzip);
	free(writer);
}

struct sink *pprof_writer_create(struct stream *out)
{
	struct pprof_writer *writer = xcalloc(1, sizeof(*writer));

	writer->sink =
		(struct sink){ pprof_begin, pprof_sample, pprof_flush, pprof_end, pprof_destroy };
	writer->out = out;
	writer->gzip = gzip_writer_create((struct gzip_sum){ 0 });
	return &writer->sink;
}
