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
#include "profile/copies.h"
#include "profile/digest.h"

enum {
	STACKS_LIMIT_BYTES = 12 << 20,
	TABLES_LIMIT_BYTES = 6 << 20,
	REPEATS_WORTH_COMPACTING_BYTES = 256 << 10,
	BATCH_BYTES = 32 << 10,
};

struct stack {
	uint32_t size; /* Of the encoded stack, which follows the values. */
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
	struct map stacks_by_digest;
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

static void *encoded_stack(const struct pprof_writer *writer, struct stack *stack)
{
	return stack->values + 2 * writer->encoder.type_count;
}

/* Writes either the totals of all stacks with all definitions, or only what is new. */
static bool write_table(struct pprof_writer *writer, bool whole, struct gzip_writer *gzip,
			struct stream *out, struct error *err)
{
	struct buffer *definitions = &writer->encoder.definitions, *batch = &writer->scratch;
	size_t first = whole ? 0 : writer->definitions_written;

	gzip_writer_add(gzip, buffer_text(definitions) + first, definitions->size - first,
			&out->pending);
	batch->size = 0;
	vec_each(each, whole ? &writer->stacks : &writer->waiting) {
		struct stack *stack = *each;

		pprof_encode_sample(&writer->encoder, encoded_stack(writer, stack), stack->size,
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

		writer->plain_bytes += stack->size;
		writer->repeated_plain_bytes += stack->was_written ? stack->size : 0;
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
	size_t indexes = writer->stacks_by_digest.capacity * sizeof(struct map_slot) +
			 (writer->stacks.capacity + writer->waiting.capacity) * sizeof(void *);

	return writer->arena.size_bytes + indexes + writer->encoder.definitions.size >
		       STACKS_LIMIT_BYTES ||
	       pprof_encoder_table_bytes(&writer->encoder) > TABLES_LIMIT_BYTES;
}

static struct stack *add_stack(struct pprof_writer *writer, const struct sample *sample,
			       uint64_t digest)
{
	size_t values_size = 2 * writer->encoder.type_count * sizeof(int64_t);
	struct buffer *encoded = &writer->scratch;

	encoded->size = 0;
	pprof_encode_stack(&writer->encoder, sample, encoded);

	struct stack *stack =
		arena_alloc(&writer->arena, sizeof(*stack) + values_size + encoded->size);

	stack->size = encoded->size;
	memcpy(encoded_stack(writer, stack), buffer_text(encoded), encoded->size);
	map_put_pointer(&writer->stacks_by_digest, digest, stack);
	vec_push(&writer->stacks, stack);
	return stack;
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
	uint64_t digest = hash_combine(frames_digest(sample->frames, sample->depth),
				       labels_digest(sample->labels, sample->label_count));
	struct stack *stack = map_get_pointer(&writer->stacks_by_digest, digest);

	if (!stack) {
		if (is_full(writer) && !seal(writer, err))
			return false;
		stack = add_stack(writer, sample, digest);
	}
	for (size_t i = 0; i < writer->encoder.type_count; i++) {
		stack->values[i] += sample->values[i];
		unwritten_values(writer, stack)[i] += sample->values[i];
	}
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

	if (!save(writer, footer, err))
		return false;
	writer->retry_at_bytes = 0;
	if (writer->repeated_plain_bytes && !writer->sealed_bytes)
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
