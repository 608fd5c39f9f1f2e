#include "unwind/runtimes/go/table.h"

#include "base/cursor.h"

#define MAGIC_1_18 0xfffffff0
#define MAGIC_1_20 0xfffffff1
#define NONE UINT32_MAX

enum {
	HEADER_BYTES = 72,
	RECORD_READ_BYTES = 128,
	MAX_PCDATA = 16,
	PCDATA_INLINE_INDEX = 2,
	FUNCDATA_INLINE_TREE = 3,
	WINDOW_BYTES = 1024,
	MAX_PAIR_BYTES = 20,
	MAX_PAIRS = 1 << 18,
	MAX_SEARCHED_FUNCTIONS = 8192,
	MAX_TEXT_BYTES = 1024,
};

static uint32_t read_u32(const struct go_table *table, uint64_t address)
{
	uint32_t value;

	return memory_read(table->memory, address, &value, sizeof(value)) ? value : NONE;
}

static struct cursor read_some(struct memory *memory, uint64_t address, void *room, size_t size)
{
	return cursor_over(room, memory->read(memory, address, room, size));
}

static uint32_t entry_offset(const struct go_table *table, uint64_t index)
{
	return read_u32(table, table->functions + 8 * index);
}

bool go_table_open(struct memory *memory, uint64_t header, uint64_t text, uint64_t funcdata,
		   struct go_table *table_out)
{
	uint8_t bytes[HEADER_BYTES];
	struct cursor in = read_some(memory, header, bytes, sizeof(bytes));
	struct go_table table = { .memory = memory, .text = text, .funcdata = funcdata };
	uint64_t magic = cursor_uint(&in, 6); /* With two bytes of zeros. */

	table.has_start_lines = magic == MAGIC_1_20;
	table.pc_quantum = cursor_uint(&in, 1);
	if ((magic != MAGIC_1_18 && magic != MAGIC_1_20) || cursor_uint(&in, 1) != 8)
		return false;
	table.function_count = cursor_uint(&in, 8);
	cursor_take(&in, 16); /* The count of files, and a text address that may be unset. */
	table.names = header + cursor_uint(&in, 8);
	table.units = header + cursor_uint(&in, 8);
	table.files = header + cursor_uint(&in, 8);
	table.values = header + cursor_uint(&in, 8);
	table.functions = header + cursor_uint(&in, 8);

	uint32_t size = entry_offset(&table, table.function_count);

	table.text_limit = text + size;
	*table_out = table;
	return !in.failed && table.function_count && table.pc_quantum && size != NONE;
}

static bool read_record(const struct go_table *table, uint64_t address,
			struct go_function *function)
{
	uint8_t bytes[RECORD_READ_BYTES];
	struct cursor in = read_some(table->memory, address, bytes, sizeof(bytes));
	uint64_t entry = table->text + cursor_uint(&in, 4);

	function->name = cursor_uint(&in, 4);
	cursor_take(&in, 8); /* args and deferreturn. */
	function->sp_values = cursor_uint(&in, 4);
	function->file_values = cursor_uint(&in, 4);
	function->line_values = cursor_uint(&in, 4);

	uint32_t pcdata_count = cursor_uint(&in, 4);

	function->unit = cursor_uint(&in, 4);
	if (table->has_start_lines)
		function->start_line = (int32_t)cursor_int(&in, 4);
	function->id = cursor_uint(&in, 1);
	function->flags = cursor_uint(&in, 1);

	uint32_t funcdata_count = cursor_uint(&in, 2) >> 8;

	if (pcdata_count > PCDATA_INLINE_INDEX && pcdata_count <= MAX_PCDATA &&
	    funcdata_count > FUNCDATA_INLINE_TREE) {
		cursor_take(&in, sizeof(uint32_t) * PCDATA_INLINE_INDEX);
		function->inline_values = cursor_uint(&in, 4);
		cursor_take(&in, sizeof(uint32_t) * (pcdata_count - PCDATA_INLINE_INDEX - 1 +
						     FUNCDATA_INLINE_TREE));

		uint32_t tree = cursor_uint(&in, 4);

		function->inline_tree = tree == NONE ? 0 : table->funcdata + tree;
	}
	return !in.failed && entry == function->entry;
}

bool go_table_find(const struct go_table *table, uint64_t pc, struct go_function *function_out)
{
	uint64_t low = 0, high = table->function_count;

	if (pc < table->text || pc >= table->text_limit)
		return false;
	while (high - low > 1) {
		uint64_t middle = (low + high) / 2;

		if (entry_offset(table, middle) <= pc - table->text)
			low = middle;
		else
			high = middle;
	}
	*function_out = (struct go_function){ .entry = table->text + entry_offset(table, low),
					      .limit = table->text + entry_offset(table, high) };
	return pc >= function_out->entry &&
	       read_record(table,
			   table->functions + read_u32(table, table->functions + 8 * low + 4),
			   function_out);
}

bool go_table_find_named(const struct go_table *table, const char *name,
			 struct go_function *function_out)
{
	size_t size = strlen(name) + 1;
	AUTO_FREE char *text = xmalloc(size);

	for (uint64_t i = 0; i < MIN(table->function_count, MAX_SEARCHED_FUNCTIONS); i++) {
		uint64_t record = table->functions + read_u32(table, table->functions + 8 * i + 4);

		if (memory_read(table->memory, table->names + read_u32(table, record + 4), text,
				size) &&
		    memcmp(text, name, size) == 0)
			return go_table_find(table, table->text + entry_offset(table, i),
					     function_out);
	}
	return false;
}

/* A run of pairs: a zigzag step of the value, and the length of code for which it then holds. */
static int32_t value_at(const struct go_table *table, uint32_t offset, uint64_t from_entry)
{
	uint8_t window[WINDOW_BYTES];
	struct cursor in = cursor_over(window, 0);
	uint64_t address = table->values + offset, reached = 0;
	uint32_t value = UINT32_MAX;

	for (size_t pairs = 0; offset && pairs < MAX_PAIRS; pairs++) {
		if (cursor_left(&in) < MAX_PAIR_BYTES) {
			address += in.next - window;
			in = read_some(table->memory, address, window, sizeof(window));
		}

		uint32_t change = cursor_uleb(&in);

		value += -(change & 1) ^ change >> 1;
		reached += cursor_uleb(&in) * table->pc_quantum;
		if (in.failed || (!change && pairs))
			break;
		if (from_entry < reached)
			return (int32_t)value;
	}
	return -1;
}

int32_t go_table_frame_bytes(const struct go_table *table, const struct go_function *function,
			     uint64_t pc)
{
	return value_at(table, function->sp_values, pc - function->entry);
}

static uint32_t add_text(const struct go_table *table, uint64_t base, uint32_t offset,
			 struct buffer *texts)
{
	uint32_t start = texts->size;
	char *room = buffer_reserve(texts, MAX_TEXT_BYTES);

	if (offset != NONE)
		texts->size += strnlen(room, table->memory->read(table->memory, base + offset, room,
								 MAX_TEXT_BYTES));
	buffer_add_byte(texts, 0);
	return start;
}

static uint32_t file_at(const struct go_table *table, const struct go_function *function,
			uint64_t from_entry)
{
	int32_t file = value_at(table, function->file_values, from_entry);

	if (file < 0)
		return NONE;
	return read_u32(table, table->units + 4 * ((uint64_t)function->unit + file));
}

/* If the code at *from_entry is inlined, describes its function and moves to its call. */
static bool leave_inlined(const struct go_table *table, const struct go_function *function,
			  uint64_t *from_entry, struct go_call *call)
{
	int32_t index = value_at(table, function->inline_values, *from_entry);
	uint32_t words[5];
	size_t size = table->has_start_lines ? 16 : 20;

	if (index < 0 || !function->inline_tree ||
	    !memory_read(table->memory, function->inline_tree + index * size, words, size))
		return false;
	call->id = table->has_start_lines ? words[0] : words[0] >> 16;
	call->name = words[table->has_start_lines ? 1 : 3];
	call->start_line = table->has_start_lines ? (int32_t)words[3] : 0;
	*from_entry = words[table->has_start_lines ? 2 : 4];
	return true;
}

size_t go_table_calls(const struct go_table *table, const struct go_function *function, uint64_t pc,
		      struct buffer *texts, struct go_call calls_out[GO_MAX_INLINED])
{
	uint64_t from_entry = pc - function->entry;
	size_t count = 0;

	for (bool is_inlined = true; is_inlined;) {
		int32_t line = value_at(table, function->line_values, from_entry);
		struct go_call call = { .name = function->name,
					.start_line = function->start_line,
					.line = MAX(line, 0),
					.id = function->id };

		call.file =
			add_text(table, table->files, file_at(table, function, from_entry), texts);
		is_inlined = count + 1 < GO_MAX_INLINED &&
			     leave_inlined(table, function, &from_entry, &call);
		call.name = add_text(table, table->names, call.name, texts);
		calls_out[count++] = call;
	}
	return count;
}
