/* Resolves the numbers in a pprof file's tables, and feeds its samples to the sink. */
#include <inttypes.h>

#include "base/text.h"
#include "output/pprof_encoder.h"
#include "output/readers/pprof_tables.h"

struct pprof_reader {
	struct reading *reading;
	struct pprof_tables tables;
	frame_list frames;
	VEC(struct label) labels;
	VEC(const char *) comments;

	/* The first reference to something that is not there. Only a cut excuses one. */
	bool has_dangling;
	struct error dangling;
};

/* `offset` is where the reference is; 0 for the profile's own fields. */
static void note_dangling(struct pprof_reader *reader, const char *kind, uint64_t id,
			  uint64_t offset)
{
	if (reader->has_dangling)
		return;
	reader->has_dangling = true;
	error_set(&reader->dangling, "%s %" PRIu64 " is used but never defined", kind, id);
	if (offset)
		error_wrap(&reader->dangling, "at offset %" PRIu64, offset);
}

static bool check_references(const struct pprof_reader *reader, struct error *err)
{
	if (!reader->has_dangling || reader->reading->is_cut)
		return true;
	*err = reader->dangling;
	return error_advise(err, "The file is damaged or incomplete");
}

static const char *string_at(struct pprof_reader *reader, uint64_t index, uint64_t offset)
{
	if (index < reader->tables.strings.count)
		return reader->tables.strings.items[index];
	note_dangling(reader, "string", index, offset);
	return "";
}

/* pprof accepts a mapping id that names nothing. */
static const struct mapping *resolve_mapping(struct pprof_reader *reader, uint64_t id)
{
	struct pprof_entry *entry = map_get_pointer(&reader->tables.mappings, id);

	if (!entry || entry->resolved)
		return entry ? entry->resolved : NULL;

	const Pprof__Mapping *message = entry->message;
	struct mapping mapping = {
		.start = message->memory_start,
		.limit = message->memory_limit,
		.file_offset = message->file_offset,
		.path = string_at(reader, message->filename, entry->offset),
		.build_id = string_at(reader, message->build_id, entry->offset),
	};

	return entry->resolved = catalog_mapping(&reader->reading->catalog, &mapping);
}

static const struct function *resolve_function(struct pprof_reader *reader, uint64_t id,
					       uint64_t offset)
{
	struct pprof_entry *entry = map_get_pointer(&reader->tables.functions, id);
	struct function function = { 0 };

	if (!entry) {
		note_dangling(reader, "function", id, offset);
		return catalog_function(&reader->reading->catalog, &function);
	}
	if (entry->resolved)
		return entry->resolved;

	const Pprof__Function *message = entry->message;

	function.name = string_at(reader, message->name, entry->offset);
	function.system_name = string_at(reader, message->system_name, entry->offset);
	function.file = string_at(reader, message->filename, entry->offset);
	function.start_line = message->start_line;
	if (!*function.name)
		function.name = function.system_name;
	if (strcmp(function.name, function.system_name) == 0)
		function.system_name = "";
	return entry->resolved = catalog_function(&reader->reading->catalog, &function);
}

static const struct location *resolve_location(struct pprof_reader *reader, uint64_t id,
					       uint64_t offset)
{
	struct pprof_entry *entry = map_get_pointer(&reader->tables.locations, id);

	if (!entry) {
		note_dangling(reader, "location", id, offset);
		return catalog_named(&reader->reading->catalog, "[unknown]", NULL);
	}
	if (entry->resolved)
		return entry->resolved;

	const Pprof__Location *message = entry->message;
	const struct mapping *mapping = resolve_mapping(reader, message->mapping_id);
	AUTO_FREE struct line *lines = xcalloc(message->n_line, sizeof(*lines));

	if (!message->n_line)
		return entry->resolved =
			       reading_unnamed(reader->reading, mapping, message->address);
	for (size_t i = 0; i < message->n_line; i++) {
		lines[i].function =
			resolve_function(reader, message->line[i]->function_id, entry->offset);
		lines[i].number = message->line[i]->line;
	}
	return entry->resolved = catalog_location(&reader->reading->catalog, mapping,
						  message->address, lines, message->n_line);
}

static void resolve_label(struct pprof_reader *reader, struct cursor *key, uint64_t offset)
{
	struct label label = { .key = string_at(reader, cursor_uleb(key), offset) };
	uint64_t text = cursor_uleb(key);

	label.number = cursor_uleb(key);

	uint64_t unit = cursor_uleb(key);

	if (text)
		label.text = string_at(reader, text, offset);
	else if (unit)
		label.unit = string_at(reader, unit, offset);

	/* An empty text and a bare 0 are written alike, and pprof drops both. */
	if (*label.key && (label.text || label.number || label.unit))
		vec_push(&reader->labels, label);
}

/* Returns the number of frames, the inlined ones included. */
static uint64_t resolve_stack(struct pprof_reader *reader, const struct pprof_stack *stack,
			      struct cursor key)
{
	uint64_t frame_count = 0;

	reader->frames.count = reader->labels.count = 0;
	for (size_t i = 0; i < stack->depth; i++) {
		vec_push(&reader->frames,
			 resolve_location(reader, cursor_uleb(&key), stack->offset));
		frame_count += vec_last(&reader->frames)->line_count;
	}
	if (!stack->depth)
		vec_push(&reader->frames,
			 catalog_named(&reader->reading->catalog, "[unknown]", NULL));
	while (cursor_left(&key))
		resolve_label(reader, &key, stack->offset);
	return frame_count;
}

static bool emit_stack(struct pprof_reader *reader, const struct pprof_stack *stack,
		       struct cursor key, struct error *err)
{
	if (stack->value_count != reader->tables.sample_types.count)
		return error_set(
			err, "at offset %" PRIu64 ": a sample has %u values for %zu sample types",
			stack->offset, stack->value_count, reader->tables.sample_types.count);
	if (!reading_check_depth(resolve_stack(reader, stack, key), err))
		return error_wrap(err, "at offset %" PRIu64, stack->offset);

	struct sample sample = { reader->frames.items, reader->frames.count, stack->values,
				 reader->labels.items, reader->labels.count, SAMPLE_NO_TIME };

	return check_references(reader, err) && reading_sample(reader->reading, &sample, err);
}

static bool emit_stacks(struct pprof_reader *reader, struct error *err)
{
	AUTO(spool_reader_deinit) struct spool_reader lane = spool_read(&reader->tables.stacks, 0);
	AUTO_FREE struct pprof_stack *stack =
		xmalloc(sizeof(*stack) + VALUES_MAX * sizeof(int64_t));
	AUTO(buffer_deinit) struct buffer key = { 0 };

	while (spool_next(&lane, stack, sizeof(*stack)) &&
	       spool_next(&lane, stack->values, stack->value_count * sizeof(int64_t)) &&
	       spool_next(&lane, buffer_reserve(&key, stack->key_size), stack->key_size)) {
		if (!emit_stack(reader, stack, cursor_over(key.bytes, stack->key_size), err))
			return false;
	}
	return spool_check(&reader->tables.stacks, err);
}

static struct value_type resolve_type(struct pprof_reader *reader, const Pprof__ValueType *type)
{
	return (struct value_type){ string_at(reader, type->type, 0),
				    string_at(reader, type->unit, 0) };
}

/* As in pprof, the default is the last column unless the file names another. */
static void resolve_types(struct pprof_reader *reader, struct profile_header *header,
			  struct profile_footer *footer)
{
	const struct pprof_tables *tables = &reader->tables;
	const char *default_name = string_at(reader, tables->default_type_name, 0);

	header->type_count = tables->sample_types.count;
	header->period_type = resolve_type(reader, &tables->period_type);
	footer->default_type = header->type_count - 1;
	for (size_t i = header->type_count; i--;) {
		header->types[i] = resolve_type(reader, &tables->sample_types.items[i]);
		if (!*header->types[i].name) {
			AUTO_FREE char *name = xasprintf("value%zu", i + 1);

			header->types[i].name = catalog_text(&reader->reading->catalog, name);
		}
		if (strcmp(header->types[i].name, default_name) == 0)
			footer->default_type = i;
	}
}

static void resolve_comments(struct pprof_reader *reader, struct profile_header *header,
			     struct profile_footer *footer)
{
	header->title = "";
	vec_each(index, &reader->tables.comments) {
		const char *text = string_at(reader, *index, 0);

		if (!*header->title && text_starts_with(text, PPROF_TITLE_PREFIX))
			header->title = text + strlen(PPROF_TITLE_PREFIX);
		else if (*text)
			vec_push(&reader->comments, text);
	}
	footer->comments = reader->comments.items;
	footer->comment_count = reader->comments.count;
}

static bool emit(struct pprof_reader *reader, struct error *err)
{
	const struct pprof_tables *tables = &reader->tables;
	struct profile_header header = { .period = MAX(tables->period, 0),
					 .start_unix_ns = tables->start_unix_ns };
	struct profile_footer footer = { .duration_ns = MAX(tables->duration_ns, 0) };

	if (!tables->sample_types.count)
		return error_set(err, reader->reading->is_cut ? READ_CUT_TOO_EARLY
							      : "it has no sample types");
	resolve_types(reader, &header, &footer);
	resolve_comments(reader, &header, &footer);
	header.main_mapping = resolve_mapping(reader, tables->first_mapping_id);
	if (!check_references(reader, err) || !reading_begin(reader->reading, &header, err) ||
	    !emit_stacks(reader, err))
		return false;
	if (reader->has_dangling)
		reading_warn(reader->reading, "some of its names were lost with its end");
	return reading_end(reader->reading, &footer, err);
}

bool pprof_read(struct reading *reading, struct error *err)
{
	struct pprof_reader reader = { .reading = reading };
	bool done = pprof_tables_read(&reader.tables, reading, err) && emit(&reader, err);

	pprof_tables_deinit(&reader.tables);
	vec_deinit(&reader.frames);
	vec_deinit(&reader.labels);
	vec_deinit(&reader.comments);
	return done;
}
