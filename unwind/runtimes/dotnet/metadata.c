/* The tables are those of ECMA-335, partition II, sections 22 and 24.2.6. */
#include "unwind/runtimes/dotnet/metadata.h"

#include "base/cursor.h"
#include "base/hash.h"

enum table {
	MODULE,
	TYPE_REF,
	TYPE_DEF,
	FIELD_POINTER,
	FIELD,
	METHOD_POINTER,
	METHOD,
	PARAM_POINTER,
	PARAM,
	INTERFACE_IMPL,
	MEMBER_REF,
	CONSTANT,
	CUSTOM_ATTRIBUTE,
	FIELD_MARSHAL,
	DECL_SECURITY,
	CLASS_LAYOUT,
	FIELD_LAYOUT,
	SIGNATURE,
	EVENT_MAP,
	EVENT_POINTER,
	EVENT,
	PROPERTY_MAP,
	PROPERTY_POINTER,
	PROPERTY,
	METHOD_SEMANTICS,
	METHOD_IMPL,
	MODULE_REF,
	TYPE_SPEC,
	IMPL_MAP,
	FIELD_RVA,
	EDIT_LOG,
	EDIT_MAP,
	ASSEMBLY,
	ASSEMBLY_PROCESSOR,
	ASSEMBLY_OS,
	ASSEMBLY_REF,
	ASSEMBLY_REF_PROCESSOR,
	ASSEMBLY_REF_OS,
	FILE_NAME,
	EXPORTED_TYPE,
	RESOURCE,
	NESTED_CLASS,
	GENERIC_PARAM,
	METHOD_SPEC,
	GENERIC_CONSTRAINT,
};

/* A column is one of these, or a table other than MODULE, whose row number it then holds. */
enum column {
	U16 = METADATA_TABLES,
	U32,
	STRING,
	GUID,
	BLOB,
	TYPE_DEF_OR_REF,
	HAS_CONSTANT,
	HAS_ATTRIBUTE,
	HAS_MARSHAL,
	HAS_SECURITY,
	MEMBER_PARENT,
	HAS_SEMANTICS,
	METHOD_DEF_OR_REF,
	FORWARDED,
	IMPLEMENTATION,
	ATTRIBUTE_TYPE,
	SCOPE,
};

enum {
	MODULE_NAME = 1,
	MODULE_ID,
	TYPE_NAME = 1,
	TYPE_NAMESPACE,
	TYPE_FIRST_METHOD = 5,
	METHOD_NAME = 3,
	NESTED_INNER = 0,
	NESTED_OUTER,

	MAX_COLUMNS = 9,
	MAX_NESTING = 16,
	MAX_ROWS = 1 << 24,
	HEADER_BYTES = 24,
	HAS_EXTRA_WORD = 0x40,
	GUID_BYTES = 16,
};

#define IN(table) (UINT64_C(1) << (table))

/* A coded index has a tag that says which of several tables it is for. */
static const struct {
	uint8_t tag_bits;
	uint64_t tables;
} coded[] = {
	[TYPE_DEF_OR_REF] = { 2, IN(TYPE_DEF) | IN(TYPE_REF) | IN(TYPE_SPEC) },
	[HAS_CONSTANT] = { 2, IN(FIELD) | IN(PARAM) | IN(PROPERTY) },
	[HAS_ATTRIBUTE] = { 5, IN(METHOD) | IN(FIELD) | IN(TYPE_REF) | IN(TYPE_DEF) | IN(PARAM) |
				       IN(INTERFACE_IMPL) | IN(MEMBER_REF) | IN(MODULE) |
				       IN(DECL_SECURITY) | IN(PROPERTY) | IN(EVENT) |
				       IN(SIGNATURE) | IN(MODULE_REF) | IN(TYPE_SPEC) |
				       IN(ASSEMBLY) | IN(ASSEMBLY_REF) | IN(FILE_NAME) |
				       IN(EXPORTED_TYPE) | IN(RESOURCE) | IN(GENERIC_PARAM) |
				       IN(GENERIC_CONSTRAINT) | IN(METHOD_SPEC) },
	[HAS_MARSHAL] = { 1, IN(FIELD) | IN(PARAM) },
	[HAS_SECURITY] = { 2, IN(TYPE_DEF) | IN(METHOD) | IN(ASSEMBLY) },
	[MEMBER_PARENT] = { 3, IN(TYPE_DEF) | IN(TYPE_REF) | IN(MODULE_REF) | IN(METHOD) |
				       IN(TYPE_SPEC) },
	[HAS_SEMANTICS] = { 1, IN(EVENT) | IN(PROPERTY) },
	[METHOD_DEF_OR_REF] = { 1, IN(METHOD) | IN(MEMBER_REF) },
	[FORWARDED] = { 1, IN(FIELD) | IN(METHOD) },
	[IMPLEMENTATION] = { 2, IN(FILE_NAME) | IN(ASSEMBLY_REF) | IN(EXPORTED_TYPE) },
	[ATTRIBUTE_TYPE] = { 3, IN(METHOD) | IN(MEMBER_REF) },
	[SCOPE] = { 2, IN(MODULE) | IN(MODULE_REF) | IN(ASSEMBLY_REF) | IN(TYPE_REF) },
};

/* To find a table, every earlier one must be measured. */
static const uint8_t schema[][MAX_COLUMNS] = {
	[MODULE] = { U16, STRING, GUID, GUID, GUID },
	[TYPE_REF] = { SCOPE, STRING, STRING },
	[TYPE_DEF] = { U32, STRING, STRING, TYPE_DEF_OR_REF, FIELD, METHOD },
	[FIELD_POINTER] = { FIELD },
	[FIELD] = { U16, STRING, BLOB },
	[METHOD_POINTER] = { METHOD },
	[METHOD] = { U32, U16, U16, STRING, BLOB, PARAM },
	[PARAM_POINTER] = { PARAM },
	[PARAM] = { U16, U16, STRING },
	[INTERFACE_IMPL] = { TYPE_DEF, TYPE_DEF_OR_REF },
	[MEMBER_REF] = { MEMBER_PARENT, STRING, BLOB },
	[CONSTANT] = { U16, HAS_CONSTANT, BLOB },
	[CUSTOM_ATTRIBUTE] = { HAS_ATTRIBUTE, ATTRIBUTE_TYPE, BLOB },
	[FIELD_MARSHAL] = { HAS_MARSHAL, BLOB },
	[DECL_SECURITY] = { U16, HAS_SECURITY, BLOB },
	[CLASS_LAYOUT] = { U16, U32, TYPE_DEF },
	[FIELD_LAYOUT] = { U32, FIELD },
	[SIGNATURE] = { BLOB },
	[EVENT_MAP] = { TYPE_DEF, EVENT },
	[EVENT_POINTER] = { EVENT },
	[EVENT] = { U16, STRING, TYPE_DEF_OR_REF },
	[PROPERTY_MAP] = { TYPE_DEF, PROPERTY },
	[PROPERTY_POINTER] = { PROPERTY },
	[PROPERTY] = { U16, STRING, BLOB },
	[METHOD_SEMANTICS] = { U16, METHOD, HAS_SEMANTICS },
	[METHOD_IMPL] = { TYPE_DEF, METHOD_DEF_OR_REF, METHOD_DEF_OR_REF },
	[MODULE_REF] = { STRING },
	[TYPE_SPEC] = { BLOB },
	[IMPL_MAP] = { U16, FORWARDED, STRING, MODULE_REF },
	[FIELD_RVA] = { U32, FIELD },
	[EDIT_LOG] = { U32, U32 },
	[EDIT_MAP] = { U32 },
	[ASSEMBLY] = { U32, U16, U16, U16, U16, U32, BLOB, STRING, STRING },
	[ASSEMBLY_PROCESSOR] = { U32 },
	[ASSEMBLY_OS] = { U32, U32, U32 },
	[ASSEMBLY_REF] = { U16, U16, U16, U16, U32, BLOB, STRING, STRING, BLOB },
	[ASSEMBLY_REF_PROCESSOR] = { U32, ASSEMBLY_REF },
	[ASSEMBLY_REF_OS] = { U32, U32, U32, ASSEMBLY_REF },
	[FILE_NAME] = { U32, STRING, BLOB },
	[EXPORTED_TYPE] = { U32, U32, STRING, STRING, IMPLEMENTATION },
	[RESOURCE] = { U32, U32, STRING, IMPLEMENTATION },
	[NESTED_CLASS] = { TYPE_DEF, TYPE_DEF },
};

static bool is_wide(const struct clr_metadata *metadata, unsigned column)
{
	if (column < METADATA_TABLES)
		return metadata->tables[column].row_count > UINT16_MAX;
	if (column <= U32)
		return column == U32;
	if (column <= BLOB)
		return metadata->wide_heaps >> (column - STRING) & 1;
	for (uint64_t left = coded[column].tables; left; left &= left - 1) {
		if (metadata->tables[__builtin_ctzll(left)].row_count >>
		    (16 - coded[column].tag_bits))
			return true;
	}
	return false;
}

/* The size of a row's first `count` columns. */
static uint32_t measure(const struct clr_metadata *metadata, enum table table, size_t count)
{
	uint32_t size = 0;

	for (size_t i = 0; i < count && schema[table][i]; i++)
		size += is_wide(metadata, schema[table][i]) ? 4 : 2;
	return size;
}

/* Returns the size of the header, or 0. */
static size_t read_header(struct clr_metadata *metadata)
{
	uint8_t bytes[HEADER_BYTES + 4 * (METADATA_TABLES + 1)];
	struct clr_span span = metadata->streams.tables;
	struct cursor cursor = cursor_over(bytes, MIN(span.size, sizeof(bytes)));

	if (!clr_read(&metadata->reader, span.address, bytes, cursor_left(&cursor)))
		return 0;
	cursor_take(&cursor, 6);
	metadata->wide_heaps = cursor_uint(&cursor, 2);

	uint64_t present = cursor_uint(&cursor, 8);

	cursor_take(&cursor, 8);
	for (size_t i = 0; i < METADATA_TABLES; i++) {
		metadata->tables[i].row_count = present & IN(i) ? cursor_uint(&cursor, 4) : 0;
		if (metadata->tables[i].row_count >= MAX_ROWS)
			return 0;
	}
	if (metadata->wide_heaps & HAS_EXTRA_WORD)
		cursor_take(&cursor, 4);
	return cursor.failed ? 0 : cursor.next - bytes;
}

bool clr_metadata_open(struct clr_metadata *metadata, struct memory *memory, struct clr_image image)
{
	*metadata = (struct clr_metadata){ .reader.memory = memory };
	if (!clr_image_streams(memory, image, &metadata->streams))
		return false;

	uint64_t offset = read_header(metadata);

	if (!offset)
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(schema); i++) {
		struct clr_table *table = &metadata->tables[i];

		table->address = metadata->streams.tables.address + offset;
		table->row_bytes = measure(metadata, i, MAX_COLUMNS);
		offset += (uint64_t)table->row_count * table->row_bytes;
	}
	/* With a table of pointers, a type's methods are not a range of rows. */
	return offset <= metadata->streams.tables.size &&
	       !metadata->tables[METHOD_POINTER].row_count;
}

/* Rows are numbered from 1. */
static uint32_t read_cell(struct clr_metadata *metadata, enum table which, uint32_t row,
			  size_t column)
{
	const struct clr_table *table = &metadata->tables[which];

	metadata->reader.failed |= !row || row > table->row_count;
	return clr_read_uint(&metadata->reader,
			     table->address + (uint64_t)(row - 1) * table->row_bytes +
				     measure(metadata, which, column),
			     is_wide(metadata, schema[which][column]) ? 4 : 2);
}

static void read_string(struct clr_metadata *metadata, uint32_t index,
			char text_out[static CLR_TEXT_BYTES])
{
	struct clr_span heap = metadata->streams.strings;

	metadata->reader.failed |= index >= heap.size;
	clr_read_text(&metadata->reader, heap.address + index, text_out);
	if (heap.size - index < CLR_TEXT_BYTES)
		text_out[heap.size - index] = '\0';
}

/* Appends the string that a cell refers to, and the suffix unless that string is empty. */
static void add_string(struct clr_metadata *metadata, uint32_t index, const char *suffix,
		       struct buffer *name)
{
	char text[CLR_TEXT_BYTES];

	read_string(metadata, index, text);
	buffer_add_text(name, text);
	buffer_add_text(name, *text ? suffix : "");
}

/* The last row whose value in a sorted column is at most `value`; 0 if there is none. */
static uint32_t search(struct clr_metadata *metadata, enum table table, size_t column,
		       uint32_t value)
{
	uint32_t low = 0, high = metadata->tables[table].row_count;

	while (low < high) {
		uint32_t middle = (low + high + 1) / 2;

		if (read_cell(metadata, table, middle, column) <= value)
			low = middle;
		else
			high = middle - 1;
	}
	return low;
}

static void add_type(struct clr_metadata *metadata, uint32_t type, int depth, struct buffer *name)
{
	uint32_t nesting = search(metadata, NESTED_CLASS, NESTED_INNER, type);

	metadata->reader.failed |= depth == MAX_NESTING;
	if (nesting && read_cell(metadata, NESTED_CLASS, nesting, NESTED_INNER) == type &&
	    !metadata->reader.failed)
		add_type(metadata, read_cell(metadata, NESTED_CLASS, nesting, NESTED_OUTER),
			 depth + 1, name);
	add_string(metadata, read_cell(metadata, TYPE_DEF, type, TYPE_NAMESPACE), ".", name);
	add_string(metadata, read_cell(metadata, TYPE_DEF, type, TYPE_NAME), ".", name);
}

bool clr_metadata_add_method(struct clr_metadata *metadata, uint32_t row, struct buffer *name)
{
	metadata->reader.failed = false;
	add_type(metadata, search(metadata, TYPE_DEF, TYPE_FIRST_METHOD, row), 0, name);
	add_string(metadata, read_cell(metadata, METHOD, row, METHOD_NAME), "", name);
	return !metadata->reader.failed;
}

bool clr_metadata_file(struct clr_metadata *metadata, char file_out[static CLR_TEXT_BYTES])
{
	metadata->reader.failed = false;
	read_string(metadata, read_cell(metadata, MODULE, 1, MODULE_NAME), file_out);
	return !metadata->reader.failed;
}

uint64_t clr_metadata_id(struct clr_metadata *metadata)
{
	struct clr_span heap = metadata->streams.guids;
	uint8_t guid[GUID_BYTES];

	metadata->reader.failed = false;

	uint64_t index = read_cell(metadata, MODULE, 1, MODULE_ID);

	if (!index || index * GUID_BYTES > heap.size ||
	    !clr_read(&metadata->reader, heap.address + (index - 1) * GUID_BYTES, guid,
		      sizeof(guid)))
		return 0;
	return hash_bytes(guid, sizeof(guid)) | 1;
}
