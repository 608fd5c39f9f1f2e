#include "unwind/runtimes/hotspot/objects.h"

#include "base/text.h"
#include "unwind/runtimes/hotspot/methods.h"

enum {
	MAX_FLAGS = 4096,
	FLAG_NAME_BYTES = 32,
	MAX_FIELDS_BYTES = 4096,
	MAX_STRING_BYTES = 1024,
	MAX_CREDIBLE_LENGTH = 1 << 20,
	ARRAY_DATA_OFFSET = 4,	     /* In the JVM's own arrays of bytes and of shorts. */
	OPTIONAL_FIELD_ITEMS = 0x15, /* The flags for each of which a field has one more number. */
	FIRST_PACKED_ARRAY_VERSION = 23, /* Its elements need not start at a word. */
};

enum flag {
	COMPRESSED_OOPS,
	COMPRESSED_CLASSES,
	COMPACT_HEADERS,
	ZGC,
	Z_GENERATIONAL,
	FLAG_COUNT,
};

static const struct {
	const char *name;
	bool when_absent;
} flags[FLAG_COUNT] = {
	[COMPRESSED_OOPS] = { "UseCompressedOops", false },
	[COMPRESSED_CLASSES] = { "UseCompressedClassPointers", true },
	[COMPACT_HEADERS] = { "UseCompactObjectHeaders", false },
	[ZGC] = { "UseZGC", false },
	[Z_GENERATIONAL] = { "ZGenerational", true },
};

struct java_field {
	uint32_t name_slot, offset;
};

static bool read_flags(const struct tables *tables, struct live_memory *live, bool *values_out)
{
	AUTO(prefetch_deinit) struct prefetch prefetch = { 0 };
	struct reader reader = { tables, &prefetch.memory, false };

	prefetch_begin(&prefetch, live);

	uint64_t start = read_field(&reader, 0, VM_FLAGS),
		 stride = vm_value(tables, VM_FLAG_SIZEOF);
	uint64_t count = read_field(&reader, 0, VM_FLAG_COUNT);

	count = MIN(count, MAX_FLAGS);
	prefetch_want(&prefetch, start, count * stride);
	prefetch_fetch(&prefetch);
	for (size_t i = 0; i < count; i++)
		prefetch_want(&prefetch, read_field(&reader, start + i * stride, VM_FLAG_NAME),
			      FLAG_NAME_BYTES);
	prefetch_want(&prefetch, start, count * stride);
	prefetch_fetch(&prefetch);
	for (size_t k = 0; k < FLAG_COUNT; k++)
		values_out[k] = flags[k].when_absent;
	for (uint64_t flag = start; count--; flag += stride) {
		char name[FLAG_NAME_BYTES];

		read_text(&reader, read_field(&reader, flag, VM_FLAG_NAME), name, sizeof(name));
		for (size_t k = 0; k < FLAG_COUNT; k++) {
			if (strcmp(name, flags[k].name) == 0)
				values_out[k] = read_number(
					&reader, read_field(&reader, flag, VM_FLAG_ADDRESS), 1);
		}
	}
	return !reader.failed;
}

static struct java_field next_streamed_field(const struct tables *tables, struct cursor *fields)
{
	struct java_field field = { .name_slot = vm_varint(tables, fields) };

	vm_varint(tables, fields); /* Its signature. */
	field.offset = vm_varint(tables, fields);
	vm_varint(tables, fields); /* Its access flags. */
	for (int i = __builtin_popcount(vm_varint(tables, fields) & OPTIONAL_FIELD_ITEMS); i; i--)
		vm_varint(tables, fields);
	return field;
}

static struct java_field next_fixed_field(struct cursor *fields)
{
	struct java_field field;

	cursor_take(fields, 2); /* Its access flags. */
	field.name_slot = cursor_uint(fields, 2);
	cursor_take(fields, 4); /* Its signature and initial value. */
	field.offset = cursor_uint(fields, 4) >> 2;
	return field;
}

/* 0 if the class has no such field. */
static uint32_t field_offset(struct reader *reader, enum vm_item class_item, const char *wanted)
{
	const struct tables *tables = reader->tables;
	bool is_stream = vm_has(tables, VM_CLASS_FIELD_STREAM);
	uint64_t class = read_field(reader, 0, class_item);
	uint64_t pool = read_field(reader, class, VM_CLASS_POOL);
	uint64_t array =
		read_field(reader, class, is_stream ? VM_CLASS_FIELD_STREAM : VM_CLASS_FIELDS);
	uint8_t bytes[MAX_FIELDS_BYTES];
	struct cursor fields =
		cursor_over(bytes, reader->memory->read(reader->memory, array + ARRAY_DATA_OFFSET,
							bytes, sizeof(bytes)));
	uint32_t count = is_stream ? vm_varint(tables, &fields)
				   : read_field(reader, class, VM_CLASS_FIELD_COUNT);
	AUTO(buffer_deinit) struct buffer name = { 0 };

	if (is_stream)
		vm_varint(tables, &fields); /* How many more the JVM has added. */
	while (count-- && !reader->failed && !fields.failed) {
		struct java_field field = is_stream ? next_streamed_field(tables, &fields)
						    : next_fixed_field(&fields);

		name.size = 0;
		pool_add_symbol(reader, pool, field.name_slot, &name);
		if (strcmp(buffer_text(&name), wanted) == 0)
			return field.offset;
	}
	return 0;
}

bool objects_load(struct objects *objects, const struct tables *tables, const struct arch *arch,
		  struct live_memory *live)
{
	struct reader reader = { tables, &live->memory, false };
	bool is_on[FLAG_COUNT];

	objects->arch = arch;
	objects->thread_name = field_offset(&reader, VM_THREAD_CLASS, "name");
	objects->thread_native = field_offset(&reader, VM_THREAD_CLASS, "eetop");
	objects->string_value = field_offset(&reader, VM_STRING_CLASS, "value");
	objects->string_coder = field_offset(&reader, VM_STRING_CLASS, "coder");
	objects->base = read_field(&reader, 0, VM_OOP_BASE);
	objects->shift = read_field(&reader, 0, VM_OOP_SHIFT) % 32;
	if (reader.failed || !objects->thread_name || !objects->thread_native ||
	    !objects->string_value || !read_flags(tables, live, is_on))
		return false;
	objects->is_compressed = is_on[COMPRESSED_OOPS];
	objects->is_healed_late = is_on[ZGC];
	objects->is_coloured =
		is_on[ZGC] && is_on[Z_GENERATIONAL] && vm_has(tables, VM_Z_LOAD_SHIFT);
	objects->array_length = is_on[COMPACT_HEADERS] ? 8 : is_on[COMPRESSED_CLASSES] ? 12 : 16;
	objects->array_data = objects->array_length + 4;
	if (tables->major_version < FIRST_PACKED_ARRAY_VERSION)
		objects->array_data = roundup(objects->array_data, 8);
	objects->is_loaded = true;
	return true;
}

/* On x86-64 the one set bit among bits 12 to 15 is the last before the address. */
static uint64_t uncolour(const struct objects *objects, uint64_t reference)
{
	if (!objects->is_coloured)
		return reference;
	if (objects->arch == &arch_aarch64)
		return reference >> 16;
	return reference >> (12 + __builtin_ffs((int)(reference >> 12 & 15)));
}

static uint64_t read_reference(const struct objects *objects, struct reader *reader, uint64_t at)
{
	return read_number(reader, at, objects->is_compressed ? 4 : 8);
}

static uint64_t address_of(const struct objects *objects, uint64_t reference)
{
	return objects->is_compressed ? objects->base + (reference << objects->shift)
				      : uncolour(objects, reference);
}

uint64_t objects_thread_name(const struct objects *objects, struct reader *reader, uint64_t thread)
{
	uint64_t object = read_field(reader, thread, VM_THREAD_OBJECT);

	if (reader->tables->entries[VM_THREAD_OBJECT].is_handle)
		object = uncolour(objects, read_number(reader, object, 8));
	if (read_number(reader, object + objects->thread_native, 8) != thread)
		return 0;
	return read_reference(objects, reader, object + objects->thread_name);
}

static void add_utf16(struct cursor units, struct buffer *text)
{
	while (cursor_left(&units) >= 2) {
		uint32_t code = cursor_uint(&units, 2);
		struct cursor rest = units;
		uint32_t low = cursor_uint(&rest, 2);

		if (code >> 10 == 0x36 && low >> 10 == 0x37) {
			code = 0x10000 + ((code & 0x3ff) << 10 | (low & 0x3ff));
			units = rest;
		}
		utf8_encode(text, code);
	}
}

void objects_add_string(const struct objects *objects, struct reader *reader, uint64_t reference,
			struct buffer *text)
{
	uint64_t string = address_of(objects, reference);
	uint64_t array = address_of(
		objects, read_reference(objects, reader, string + objects->string_value));
	uint64_t coder =
		objects->string_coder ? read_number(reader, string + objects->string_coder, 1) : 1;
	uint64_t length = read_number(reader, array + objects->array_length, 4);
	size_t size = MIN(objects->string_coder ? length : 2 * length, MAX_STRING_BYTES);
	uint8_t bytes[MAX_STRING_BYTES];

	if (reader->failed || coder > 1 || length > MAX_CREDIBLE_LENGTH ||
	    !memory_read(reader->memory, array + objects->array_data, bytes, size)) {
		reader->failed = true;
	} else if (coder) {
		add_utf16(cursor_over(bytes, size), text);
	} else {
		for (size_t i = 0; i < size; i++)
			utf8_encode(text, bytes[i]);
	}
}
