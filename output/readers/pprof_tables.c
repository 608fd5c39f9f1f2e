#include "output/readers/pprof_tables.h"

#include <inttypes.h>

#include "output/varint.h"

enum {
	FIELD_HEAD_MAX_BYTES = 2 * VARINT_MAX_BYTES,
	BATCH_LIMIT_BYTES = 32 << 20,
	LABELS_MAX = 1024,
};

/* The fields of Profile in profile.proto. */
enum field_number {
	FIELD_SAMPLE_TYPE = 1,
	FIELD_SAMPLE,
	FIELD_MAPPING,
	FIELD_LOCATION,
	FIELD_FUNCTION,
	FIELD_STRING,
	FIELD_TIME = 9,
	FIELD_DURATION,
	FIELD_PERIOD_TYPE,
	FIELD_PERIOD,
	FIELD_COMMENT,
	FIELD_DEFAULT_TYPE,
	FIELD_LAST_KNOWN,
};

struct field {
	uint64_t number;
	ProtobufCWireType wire_type;
	uint64_t value; /* Of a varint; else the size of the body. */
	struct cursor body;
};

struct gatherer {
	struct pprof_tables *tables;
	struct reading *reading;
	uint64_t offset;
	struct buffer key;

	/* The samples that are not yet in the spool. */
	struct intern keys;
	VEC(struct pprof_stack *) stacks;
	struct arena arena;
};

/* Reads up to the body. False if there is no such wire type. */
static bool parse_field_head(struct cursor *cursor, struct field *field)
{
	uint64_t tag = cursor_uleb(cursor);

	*field = (struct field){ .number = tag >> 3, .wire_type = tag & 7 };
	switch (field->wire_type) {
	case PROTOBUF_C_WIRE_TYPE_VARINT:
	case PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED:
		field->value = cursor_uleb(cursor);
		return field->number;
	case PROTOBUF_C_WIRE_TYPE_32BIT:
	case PROTOBUF_C_WIRE_TYPE_64BIT:
		field->value = field->wire_type == PROTOBUF_C_WIRE_TYPE_32BIT ? 4 : 8;
		return field->number;
	default:
		return false;
	}
}

static bool has_right_wire_type(const struct field *field)
{
	bool has_length = field->wire_type == PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED;

	if (field->number > FIELD_LAST_KNOWN || (field->number == FIELD_COMMENT && has_length))
		return true;
	if (field->number <= FIELD_STRING || field->number == FIELD_PERIOD_TYPE)
		return has_length;
	return field->wire_type == PROTOBUF_C_WIRE_TYPE_VARINT;
}

/* Text can pass for a first field, but it lacks the empty string and the tags of small fields. */
bool pprof_recognises(struct cursor head)
{
	size_t size = cursor_left(&head);
	bool is_binary = memchr(head.next, 0, size) ||
			 (memchr(head.next, 0x08, size) && memchr(head.next, 0x10, size));
	struct field field;

	return is_binary && parse_field_head(&head, &field) && field.number <= FIELD_LAST_KNOWN &&
	       has_right_wire_type(&field);
}

static void *arena_allocate(void *arena, size_t size)
{
	return arena_alloc(arena, size);
}

static void arena_keep(void *arena, void *pointer)
{
	(void)arena;
	(void)pointer;
}

/* Into the arena; or if that is NULL, for protobuf_c_message_free_unpacked(). */
static void *unpack(const ProtobufCMessageDescriptor *type, struct cursor body, struct arena *arena,
		    struct error *err)
{
	ProtobufCAllocator allocator = { arena_allocate, arena_keep, arena };
	void *message = protobuf_c_message_unpack(type, arena ? &allocator : NULL,
						  cursor_left(&body), body.next);

	if (!message)
		error_set(err, "a %s is damaged", type->short_name);
	return message;
}

static void spool_batch(struct gatherer *gatherer)
{
	struct spool *spool = &gatherer->tables->stacks;

	for (size_t i = 0; i < gatherer->stacks.count; i++) {
		const struct pprof_stack *stack = gatherer->stacks.items[i];

		spool_add(spool, 0, stack, sizeof(*stack) + stack->value_count * sizeof(int64_t));
		spool_add(spool, 0, gatherer->keys.entries.items[i].bytes, stack->key_size);
	}
	intern_deinit(&gatherer->keys);
	vec_deinit(&gatherer->stacks);
	arena_deinit(&gatherer->arena);
}

static struct pprof_stack *stack_of(struct gatherer *gatherer, const Pprof__Sample *sample)
{
	struct buffer *key = &gatherer->key;

	key->size = 0;
	for (size_t i = 0; i < sample->n_location_id; i++)
		varint_add(key, sample->location_id[i]);
	for (size_t i = 0; i < sample->n_label; i++) {
		varint_add(key, sample->label[i]->key);
		varint_add(key, sample->label[i]->str);
		varint_add(key, sample->label[i]->num);
		varint_add(key, sample->label[i]->num_unit);
	}

	struct pprof_stack stack = { gatherer->offset, sample->n_location_id, sample->n_value,
				     key->size };
	uint32_t shape[] = { stack.depth, stack.value_count };

	buffer_add(key, shape, sizeof(shape));

	uint32_t number = intern_add(&gatherer->keys, key->bytes, key->size);

	if (number == gatherer->stacks.count) {
		vec_push(&gatherer->stacks,
			 arena_alloc(&gatherer->arena,
				     sizeof(stack) + stack.value_count * sizeof(int64_t)));
		*vec_last(&gatherer->stacks) = stack;
	}
	return gatherer->stacks.items[number];
}

static bool add_sample(struct gatherer *gatherer, const Pprof__Sample *sample, struct error *err)
{
	if (!reading_check_depth(sample->n_location_id, err))
		return false;
	if (sample->n_label > LABELS_MAX || sample->n_value > VALUES_MAX)
		return error_set(err, "a sample has over the limit of %d labels or %d values",
				 LABELS_MAX, VALUES_MAX);
	amounts_add(stack_of(gatherer, sample)->values, sample->value, sample->n_value);
	if (intern_size_bytes(&gatherer->keys) + gatherer->arena.size_bytes > BATCH_LIMIT_BYTES)
		spool_batch(gatherer);
	return spool_check(&gatherer->tables->stacks, err);
}

static bool gather_sample(struct gatherer *gatherer, struct cursor body, struct error *err)
{
	Pprof__Sample *sample = unpack(&pprof__sample__descriptor, body, NULL, err);

	if (!sample)
		return false;

	bool added = add_sample(gatherer, sample, err);

	pprof__sample__free_unpacked(sample, NULL);
	return added;
}

static bool gather_entry(struct gatherer *gatherer, const ProtobufCMessageDescriptor *type,
			 struct cursor body, struct map *table, struct error *err)
{
	struct pprof_tables *tables = gatherer->tables;
	struct pprof_entry entry = { gatherer->offset, unpack(type, body, &tables->arena, err),
				     NULL };
	uint64_t id;

	if (!entry.message)
		return false;
	memcpy(&id, (const char *)entry.message + type->fields[0].offset, sizeof(id));
	if (!id || map_get(table, id))
		return error_set(err, "a %s has the %s id %" PRIu64, type->short_name,
				 id ? "repeated" : "reserved", id);
	map_put_pointer(table, id, arena_copy(&tables->arena, &entry, sizeof(entry)));
	if (table == &tables->mappings && !tables->first_mapping_id)
		tables->first_mapping_id = id;
	return true;
}

static bool gather_value_type(struct pprof_tables *tables, const struct field *field,
			      struct error *err)
{
	Pprof__ValueType *type =
		unpack(&pprof__value_type__descriptor, field->body, &tables->arena, err);

	if (!type)
		return false;
	if (field->number == FIELD_PERIOD_TYPE)
		tables->period_type = *type;
	else
		vec_push(&tables->sample_types, *type);
	return tables->sample_types.count <= VALUES_MAX ||
	       error_set(err, "it has over the limit of %d sample types", VALUES_MAX);
}

static bool gather_string(struct gatherer *gatherer, struct cursor body, struct error *err)
{
	if (!gatherer->tables->strings.count && cursor_left(&body))
		return error_set(err, "the first string is not empty");
	if (!reading_check_name(cursor_left(&body), err))
		return false;
	vec_push(&gatherer->tables->strings,
		 reading_text(gatherer->reading, body.next, cursor_left(&body)));
	return true;
}

static bool gather_comments(struct pprof_tables *tables, struct field *field, struct error *err)
{
	if (field->wire_type == PROTOBUF_C_WIRE_TYPE_VARINT)
		vec_push(&tables->comments, field->value);
	while (cursor_left(&field->body))
		vec_push(&tables->comments, cursor_uleb(&field->body));
	return !field->body.failed || error_set(err, "the list of comments is damaged");
}

static bool gather_field(struct gatherer *gatherer, struct field *field, struct error *err)
{
	struct pprof_tables *tables = gatherer->tables;

	switch (field->number) {
	case FIELD_SAMPLE_TYPE:
	case FIELD_PERIOD_TYPE:
		return gather_value_type(tables, field, err);
	case FIELD_SAMPLE:
		return gather_sample(gatherer, field->body, err);
	case FIELD_MAPPING:
		return gather_entry(gatherer, &pprof__mapping__descriptor, field->body,
				    &tables->mappings, err);
	case FIELD_LOCATION:
		return gather_entry(gatherer, &pprof__location__descriptor, field->body,
				    &tables->locations, err);
	case FIELD_FUNCTION:
		return gather_entry(gatherer, &pprof__function__descriptor, field->body,
				    &tables->functions, err);
	case FIELD_STRING:
		return gather_string(gatherer, field->body, err);
	case FIELD_COMMENT:
		return gather_comments(tables, field, err);
	case FIELD_TIME:
		if (tables->start_unix_ns)
			return error_set(err,
					 "a second profile starts here. To merge profiles, give "
					 "them as separate files");
		tables->start_unix_ns = field->value;
		break;
	case FIELD_DURATION:
		tables->duration_ns = field->value;
		break;
	case FIELD_PERIOD:
		tables->period = field->value;
		break;
	case FIELD_DEFAULT_TYPE:
		tables->default_type_name = field->value;
		break;
	}
	return true;
}

static size_t size_bytes(const struct pprof_tables *tables)
{
	size_t slots =
		tables->mappings.capacity + tables->functions.capacity + tables->locations.capacity;
	size_t words = tables->strings.count + tables->comments.count;

	return tables->arena.size_bytes + slots * sizeof(struct map_slot) +
	       words * sizeof(uint64_t);
}

/* Sets is_cut if the field does not end before the input does. */
static bool read_field(struct gatherer *gatherer, struct error *err)
{
	struct reading *reading = gatherer->reading;
	struct cursor whole = source_peek(reading->source, FIELD_HEAD_MAX_BYTES), rest = whole;
	struct field field;
	bool is_valid = parse_field_head(&rest, &field) && has_right_wire_type(&field);

	reading->is_cut = rest.failed && cursor_left(&whole) < FIELD_HEAD_MAX_BYTES;
	if (reading->is_cut)
		return true;
	if (!is_valid || rest.failed)
		return error_set(err, "this is not a field of a pprof profile");

	size_t head_size = rest.next - whole.next;
	uint64_t body_size = field.wire_type == PROTOBUF_C_WIRE_TYPE_VARINT ? 0 : field.value;

	if (body_size > READ_ITEM_MAX_BYTES)
		return error_set(err, "a field is longer than the limit of %d MiB",
				 READ_ITEM_MAX_BYTES >> 20);
	whole = source_peek(reading->source, head_size + body_size);
	reading->is_cut = cursor_left(&whole) < head_size + body_size;
	if (reading->is_cut)
		return true;
	field.body = cursor_over(whole.next + head_size, body_size);
	source_skip(reading->source, head_size + body_size);
	return gather_field(gatherer, &field, err) &&
	       reading_check_memory(reading, size_bytes(gatherer->tables), err);
}

bool pprof_tables_read(struct pprof_tables *tables, struct reading *reading, struct error *err)
{
	struct gatherer gatherer = { .tables = tables, .reading = reading };
	bool fine = true;

	while (fine && !reading->is_cut) {
		struct cursor rest = source_peek(reading->source, 1);

		if (!cursor_left(&rest))
			break;
		gatherer.offset = reading->source->offset;
		fine = read_field(&gatherer, err);
	}
	spool_batch(&gatherer);
	buffer_deinit(&gatherer.key);
	if (!fine)
		return error_wrap(err, "at offset %" PRIu64, gatherer.offset);
	return reading_reach_end(reading, err);
}

void pprof_tables_deinit(struct pprof_tables *tables)
{
	vec_deinit(&tables->strings);
	vec_deinit(&tables->sample_types);
	vec_deinit(&tables->comments);
	map_deinit(&tables->mappings);
	map_deinit(&tables->functions);
	map_deinit(&tables->locations);
	spool_deinit(&tables->stacks);
	arena_deinit(&tables->arena);
}
