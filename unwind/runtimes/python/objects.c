#include "unwind/runtimes/python/objects.h"

#include "base/text.h"

enum {
	MAX_CHARACTERS = 1024,
	MAX_TYPE_NAME_BYTES = 128,
	MAX_ENTRIES = 1 << 17,
	STRING_COMPACT = 1 << 3, /* Counted from the three bits of the kind. */
	STRING_ASCII = 1 << 4,
	FLAG_INLINE_VALUES = 1 << 2,
	FLAG_MANAGED_DICT = 1 << 4,
};

bool read_bytes(struct reader *reader, uint64_t address, void *bytes_out, size_t size)
{
	if (!size || (address && memory_read(reader->memory, address, bytes_out, size)))
		return true;
	memset(bytes_out, 0, size);
	reader->failed = true;
	return false;
}

uint64_t read_word(struct reader *reader, uint64_t address)
{
	uint64_t value;

	read_bytes(reader, address, &value, sizeof(value));
	return value;
}

int32_t read_int(struct reader *reader, uint64_t address)
{
	int32_t value;

	read_bytes(reader, address, &value, sizeof(value));
	return value;
}

int8_t read_byte(struct reader *reader, uint64_t address)
{
	int8_t value;

	read_bytes(reader, address, &value, sizeof(value));
	return value;
}

uint64_t word_at(const void *bytes, size_t offset)
{
	uint64_t value;

	memcpy(&value, (const char *)bytes + offset, sizeof(value));
	return value;
}

int32_t int_at(const void *bytes, size_t offset)
{
	int32_t value;

	memcpy(&value, (const char *)bytes + offset, sizeof(value));
	return value;
}

uint64_t object_field(struct reader *reader, uint64_t object, int64_t offset)
{
	return read_word(reader, object ? object + reader->layout->header_bytes + offset : 0);
}

uint64_t object_type(struct reader *reader, uint64_t object)
{
	struct reader attempt = *reader;

	return object % 8 ? 0 : object_field(&attempt, object, -8);
}

void type_add_name(struct reader *reader, uint64_t type, struct buffer *out)
{
	char name[MAX_TYPE_NAME_BYTES + 1] = "";

	reader->memory->read(reader->memory, object_field(reader, type, TYPE_NAME), name,
			     MAX_TYPE_NAME_BYTES);

	const char *dot = strrchr(name, '.');

	buffer_add_text(out, dot ? dot + 1 : name);
}

bool string_add(struct reader *reader, uint64_t string, struct buffer *out)
{
	const struct python_layout *layout = reader->layout;
	uint8_t head[STRING_STATE + sizeof(int32_t)], units[4 * MAX_CHARACTERS];
	uint64_t body = string + layout->header_bytes;

	if (!string || !read_bytes(reader, body, head, sizeof(head)))
		return false;

	size_t length = MIN(word_at(head, OBJECT_SIZE), MAX_CHARACTERS);
	uint32_t state = (uint32_t)int_at(head, STRING_STATE) >> layout->string_kind_shift;
	size_t width = state & 7;
	uint64_t data = !(state & STRING_COMPACT) ? read_word(reader, body + layout->string_wide)
			: state & STRING_ASCII	  ? body + layout->string_ascii
						  : body + layout->string_wide;

	if ((width != 1 && width != 2 && width != 4) ||
	    !read_bytes(reader, data, units, length * width))
		return false;
	if (state & STRING_ASCII && !memchr(units, 0, length)) {
		buffer_add(out, units, length);
		return true;
	}
	for (size_t i = 0; i < length; i++) {
		uint32_t code = 0;

		memcpy(&code, units + i * width, width);
		utf8_encode(out, code ?: 0xfffd);
	}
	return true;
}

static bool string_is(struct reader *reader, uint64_t string, const char *wanted)
{
	AUTO(buffer_deinit) struct buffer text = { 0 };

	return object_type(reader, string) == reader->binary->string_type &&
	       object_field(reader, string, OBJECT_SIZE) == strlen(wanted) &&
	       string_add(reader, string, &text) && strcmp(buffer_text(&text), wanted) == 0;
}

/* A dictionary's keys, and its values unless those are apart. */
struct table {
	uint64_t entries, values;
	size_t count, entry_bytes;
};

static struct table table_of(struct reader *reader, uint64_t keys, uint64_t values)
{
	struct table table = { .values = values, .entry_bytes = sizeof(struct dict_entry) };
	uint8_t head[40];

	if (!read_bytes(reader, keys, head, sizeof(head)))
		return table;
	if (reader->layout->minor <= 10) {
		uint64_t size = word_at(head, 8);

		table.entries = keys + 40 + size * (size <= 128 ? 1 : size <= 32768 ? 2 : 4);
		table.count = word_at(head, 32);
	} else {
		table.entries = keys + 32 + (UINT64_C(1) << (head[9] & 63));
		table.count = word_at(head, 24);
		table.entry_bytes -= head[10] ? sizeof(uint64_t) : 0;
	}
	if (values && reader->layout->minor >= 13) {
		table.count = MIN(table.count, (uint8_t)read_byte(reader, values));
		table.values += sizeof(uint64_t);
	}
	if (table.count > MAX_ENTRIES)
		table.count = 0;
	return table;
}

static struct table table_of_dict(struct reader *reader, uint64_t dict)
{
	if (object_type(reader, dict) != reader->binary->dict_type)
		return (struct table){ 0 };
	return table_of(reader, object_field(reader, dict, DICT_KEYS),
			object_field(reader, dict, DICT_VALUES));
}

static uint64_t value_slot(const struct table *table, size_t index)
{
	return table->values ? table->values + index * sizeof(uint64_t)
			     : table->entries + (index + 1) * table->entry_bytes - sizeof(uint64_t);
}

static void table_read(struct reader *reader, const struct table *table, entry_list *entries)
{
	AUTO_FREE char *bytes = xcalloc(table->count + 1, sizeof(struct dict_entry));

	entries->count = 0;
	if (!read_bytes(reader, table->entries, bytes, table->count * table->entry_bytes))
		return;
	for (size_t i = 0; i < table->count; i++) {
		struct dict_entry entry = { 0 };

		memcpy((char *)&entry + sizeof(entry) - table->entry_bytes,
		       bytes + i * table->entry_bytes, table->entry_bytes);
		vec_push(entries, entry);
	}
}

static uint64_t table_find_slot(struct reader *reader, struct table table, const char *key)
{
	entry_list entries = { 0 };
	uint64_t slot = 0;

	table_read(reader, &table, &entries);
	for (size_t i = 0; i < entries.count && !slot; i++) {
		if (string_is(reader, entries.items[i].key, key))
			slot = value_slot(&table, i);
	}
	vec_deinit(&entries);
	return slot;
}

void dict_read(struct reader *reader, uint64_t dict, entry_list *entries)
{
	struct table table = table_of_dict(reader, dict);
	size_t kept = 0;

	table_read(reader, &table, entries);
	for (size_t i = 0; i < entries->count; i++) {
		if (table.values)
			entries->items[i].value = read_word(reader, value_slot(&table, i));
		if (entries->items[i].value)
			entries->items[kept++] = entries->items[i];
	}
	entries->count = kept;
}

uint64_t dict_get(struct reader *reader, uint64_t dict, const char *key)
{
	uint64_t slot = table_find_slot(reader, table_of_dict(reader, dict), key);

	return slot ? read_word(reader, slot) : 0;
}

uint64_t module_get(struct reader *reader, uint64_t module, const char *name)
{
	return module ? dict_get(reader, object_field(reader, module, 0), name) : 0;
}

/* From 3.11 on, an instance may have bare values in the order of its class's keys, and no dict. */
static struct table managed_table(struct reader *reader, uint64_t object, uint64_t type,
				  uint64_t flags)
{
	const struct python_layout *layout = reader->layout;
	uint64_t dict = read_word(reader, object - (layout->is_free_threaded ? 8 : 24));
	uint64_t values = 0;

	if (layout->minor == 11 && !dict)
		values = read_word(reader, object - 32);
	else if (layout->minor == 12 && dict & 1)
		values = dict + 1;
	else if (layout->minor >= 13 && !dict && flags & FLAG_INLINE_VALUES)
		values = object + object_field(reader, type, TYPE_BASIC_SIZE);
	if (!values)
		return table_of_dict(reader, dict);
	return table_of(reader, object_field(reader, type, layout->type_keys), values);
}

uint64_t object_attribute_slot(struct reader *reader, uint64_t object, const char *name)
{
	uint64_t type = object_type(reader, object);

	if (!type)
		return 0;

	uint64_t flags = object_field(reader, type, TYPE_FLAGS);
	int64_t offset = (int64_t)object_field(reader, type, TYPE_DICT_OFFSET);

	if (reader->layout->minor >= 11 && flags & FLAG_MANAGED_DICT)
		return table_find_slot(reader, managed_table(reader, object, type, flags), name);
	if (offset <= 0)
		return 0;
	return table_find_slot(reader, table_of_dict(reader, read_word(reader, object + offset)),
			       name);
}

uint64_t import_find(struct import *import, struct reader *reader, uint64_t interpreter,
		     const char *name)
{
	struct reader own = reader_of(reader->binary, reader->memory);
	uint64_t modules = read_word(&own, interpreter + own.layout->interpreter_modules);
	uint64_t count = object_field(&own, modules, OBJECT_SIZE);

	if (own.failed)
		return 0;
	if (modules != import->modules || count != import->module_count) {
		import->module = dict_get(&own, modules, name);
		import->modules = own.failed ? 0 : modules;
		import->module_count = count;
	}
	return import->module;
}
