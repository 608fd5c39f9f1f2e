#include "output/pprof_encoder.h"

#include "base/text.h"
#include "output/varint.h"
#include "profile.pb-c.h"

enum {
	SAMPLE_FIELD_TAG = 2 << 3 | PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED
};

/* Messages of one type that are written one after another read as one, with all their fields. */
static void add_message(struct buffer *out, const ProtobufCMessage *message)
{
	size_t size = protobuf_c_message_get_packed_size(message);

	out->size += protobuf_c_message_pack(message, (uint8_t *)buffer_reserve(out, size));
}

/* Appends a Profile that holds one item in one of its repeated fields. */
#define ADD_TO_PROFILE(out, field, item)                     \
	do {                                                 \
		Pprof__Profile part_ = PPROF__PROFILE__INIT; \
		__typeof__(*part_.field) item_ = (item);     \
		part_.n_##field = 1;                         \
		part_.field = &item_;                        \
		add_message(out, &part_.base);               \
	} while (0)

static uint64_t table_add(struct pprof_table *table, uint64_t digest)
{
	map_put(&table->ids, digest, ++table->count);
	return table->count;
}

/* The empty string is number 0, which the header defines. */
static int64_t string_id(struct pprof_encoder *encoder, const char *text)
{
	if (!text || !*text)
		return 0;

	uint64_t digest = hash_text(text), id = map_get(&encoder->strings.ids, digest);

	if (id)
		return id;
	ADD_TO_PROFILE(&encoder->definitions, string_table, (char *)text);
	return table_add(&encoder->strings, digest);
}

static uint64_t mapping_id(struct pprof_encoder *encoder, const struct mapping *mapping)
{
	Pprof__Mapping message = PPROF__MAPPING__INIT;

	if (!mapping)
		return 0;
	message.id = map_get(&encoder->mappings.ids, mapping->digest);
	if (message.id)
		return message.id;
	message.id = table_add(&encoder->mappings, mapping->digest);
	message.memory_start = mapping->start;
	message.memory_limit = mapping->limit;
	message.file_offset = mapping->file_offset;
	message.filename = string_id(encoder, mapping->path);
	message.build_id = string_id(encoder, mapping->build_id);
	/* Otherwise pprof looks for the binary, and may name the frames after another build. */
	message.has_functions = message.has_filenames = true;
	message.has_line_numbers = message.has_inline_frames = true;
	ADD_TO_PROFILE(&encoder->definitions, mapping, &message);
	return message.id;
}

static uint64_t function_id(struct pprof_encoder *encoder, const struct function *function)
{
	Pprof__Function message = PPROF__FUNCTION__INIT;

	message.id = map_get(&encoder->functions.ids, function->digest);
	if (message.id)
		return message.id;
	message.id = table_add(&encoder->functions, function->digest);
	message.name = string_id(encoder, function->name);
	message.system_name = string_id(encoder, function->system_name);
	message.filename = string_id(encoder, function->file);
	message.start_line = function->start_line;
	ADD_TO_PROFILE(&encoder->definitions, function, &message);
	return message.id;
}

static uint64_t define_location(struct pprof_encoder *encoder, const struct location *location)
{
	AUTO_FREE Pprof__Line *lines = xcalloc(location->line_count, sizeof(*lines));
	AUTO_FREE Pprof__Line **pointers = xcalloc(location->line_count, sizeof(*pointers));
	Pprof__Location message = PPROF__LOCATION__INIT;

	for (size_t i = 0; i < location->line_count; i++) {
		pprof__line__init(&lines[i]);
		lines[i].function_id = function_id(encoder, location->lines[i].function);
		lines[i].line = location->lines[i].number;
		pointers[i] = &lines[i];
	}
	message.id = table_add(&encoder->locations, location->digest);
	message.mapping_id = mapping_id(encoder, location->mapping);
	message.address = location->address;
	message.n_line = location->line_count;
	message.line = pointers;
	ADD_TO_PROFILE(&encoder->definitions, location, &message);
	return message.id;
}

static Pprof__ValueType value_type(struct pprof_encoder *encoder, const struct value_type *type)
{
	Pprof__ValueType message = PPROF__VALUE_TYPE__INIT;

	message.type = string_id(encoder, type->name);
	message.unit = string_id(encoder, type->unit);
	return message;
}

static void encode_title(struct pprof_encoder *encoder, const char *title)
{
	AUTO(buffer_deinit) struct buffer comment = { 0 };

	if (!title || !*title)
		return;
	buffer_add_text(&comment, PPROF_TITLE_PREFIX);
	text_add_repaired(&comment, title, strlen(title));
	ADD_TO_PROFILE(&encoder->definitions, comment, string_id(encoder, buffer_text(&comment)));
}

void pprof_encode_header(struct pprof_encoder *encoder, const struct profile_header *header)
{
	Pprof__Profile message = PPROF__PROFILE__INIT;

	ADD_TO_PROFILE(&encoder->definitions, string_table, "");
	encoder->type_count = header->type_count;
	for (size_t i = 0; i < header->type_count; i++) {
		Pprof__ValueType type = value_type(encoder, &header->types[i]);

		encoder->type_names[i] = type.type;
		ADD_TO_PROFILE(&encoder->definitions, sample_type, &type);
	}

	Pprof__ValueType period_type = value_type(encoder, &header->period_type);

	message.period_type = &period_type;
	message.period = header->period;
	message.time_nanos = header->start_unix_ns;
	add_message(&encoder->definitions, &message.base);
	encode_title(encoder, header->title);
	mapping_id(encoder, header->main_mapping);
}

static void encode_label(struct pprof_encoder *encoder, const struct label *label,
			 struct buffer *out)
{
	Pprof__Label message = PPROF__LABEL__INIT, *pointer = &message;
	Pprof__Sample part = PPROF__SAMPLE__INIT;

	message.key = string_id(encoder, label->key);
	message.str = string_id(encoder, label->text);
	if (!label->text) {
		message.num = label->number;
		message.num_unit = string_id(encoder, label->unit);
	}
	part.n_label = 1;
	part.label = &pointer;
	add_message(out, &part.base);
}

void pprof_encode_frames(struct pprof_encoder *encoder, const struct sample *sample,
			 struct buffer *out)
{
	Pprof__Sample message = PPROF__SAMPLE__INIT;

	vec_reserve(&encoder->location_ids, sample->depth);
	message.n_location_id = sample->depth;
	message.location_id = encoder->location_ids.items;
	for (size_t i = 0; i < sample->depth; i++)
		message.location_id[i] = map_get(&encoder->locations.ids, sample->frames[i]->digest)
						 ?: define_location(encoder, sample->frames[i]);
	add_message(out, &message.base);
}

void pprof_encode_labels(struct pprof_encoder *encoder, const struct sample *sample,
			 struct buffer *out)
{
	for (size_t i = 0; i < sample->label_count; i++)
		encode_label(encoder, &sample->labels[i], out);
}

void pprof_encode_sample(const struct pprof_encoder *encoder, const struct pprof_part *frames,
			 const struct pprof_part *labels, const int64_t *values, struct buffer *out)
{
	Pprof__Sample message = PPROF__SAMPLE__INIT;

	message.n_value = encoder->type_count;
	message.value = (int64_t *)values;

	size_t size = frames->size + labels->size + pprof__sample__get_packed_size(&message);

	varint_add(out, SAMPLE_FIELD_TAG);
	varint_add(out, size);
	buffer_add(out, frames->bytes, frames->size);
	buffer_add(out, labels->bytes, labels->size);
	add_message(out, &message.base);
}

void pprof_encode_footer(const struct pprof_encoder *encoder, const struct profile_footer *footer,
			 struct buffer *out)
{
	Pprof__Profile message = PPROF__PROFILE__INIT;

	for (size_t i = 0; i < footer->comment_count; i++) {
		ADD_TO_PROFILE(out, string_table, (char *)footer->comments[i]);
		ADD_TO_PROFILE(out, comment, encoder->strings.count + 1 + i);
	}
	message.duration_nanos = footer->duration_ns;
	if (footer->default_type < encoder->type_count)
		message.default_sample_type = encoder->type_names[footer->default_type];
	add_message(out, &message.base);
}

size_t pprof_encoder_table_bytes(const struct pprof_encoder *encoder)
{
	return (encoder->strings.ids.capacity + encoder->mappings.ids.capacity +
		encoder->functions.ids.capacity + encoder->locations.ids.capacity) *
	       sizeof(struct map_slot);
}

void pprof_encoder_forget(struct pprof_encoder *encoder)
{
	map_deinit(&encoder->strings.ids);
	map_deinit(&encoder->mappings.ids);
	map_deinit(&encoder->functions.ids);
	map_deinit(&encoder->locations.ids);
}

void pprof_encoder_deinit(struct pprof_encoder *encoder)
{
	pprof_encoder_forget(encoder);
	buffer_deinit(&encoder->definitions);
	vec_deinit(&encoder->location_ids);
}
