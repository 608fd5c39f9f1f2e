#include "unwind/runtimes/python/code.h"

#include "base/cursor.h"

enum {
	MAX_HEAD_BYTES = 256,
	MAX_TABLE_BYTES = 128 << 10, /* Lines beyond this are unknown: it may be read in a pause. */
	NO_LINE_3_10 = -128,
	ENTRY_START = 0x80,
};

enum location_kind {
	KIND_FIRST_STEP = 10, /* This and the next two add 0, 1 and 2 to the line. */
	KIND_NO_COLUMNS = 13,
	KIND_LONG,
	KIND_NO_LINE,
};

static bool add_contents(struct reader *reader, const uint8_t *head, struct code_record *record,
			 struct buffer *out)
{
	const struct python_layout *layout = reader->layout;
	uint64_t table = word_at(head, layout->code_lines);
	size_t start = out->size;

	if (!string_add(reader, word_at(head, layout->code_name), out))
		return false;
	buffer_add_byte(out, 0);
	record->file_offset = out->size - start;
	if (!string_add(reader, word_at(head, layout->code_file), out))
		return false;
	buffer_add_byte(out, 0);
	record->table_offset = out->size - start;

	uint64_t size = object_field(reader, table, OBJECT_SIZE);

	record->table_size = MIN(size, MAX_TABLE_BYTES);
	read_bytes(reader, table + layout->header_bytes + BYTES_DATA,
		   buffer_reserve(out, record->table_size), record->table_size);
	out->size += record->table_size;
	while (out->size % sizeof(uint64_t))
		buffer_add_byte(out, 0);
	return !reader->failed;
}

bool code_record_add(struct reader *reader, uint64_t address, struct buffer *out)
{
	const struct python_layout *layout = reader->layout;
	struct reader own = reader_of(reader->binary, reader->memory);
	struct code_record record = { .address = address };
	uint8_t head[MAX_HEAD_BYTES];
	size_t start = out->size;

	if (!read_bytes(&own, address, head, layout->code_lines + sizeof(uint64_t)) ||
	    word_at(head, layout->header_bytes - sizeof(uint64_t)) != reader->binary->code_type)
		return false;
	record.first_line = int_at(head, layout->code_first_line);
	if (layout->code_bytecode)
		record.instruction_count = word_at(head, layout->header_bytes + OBJECT_SIZE);
	buffer_add(out, &record, sizeof(record));
	if (!add_contents(&own, head, &record, out)) {
		out->size = start;
		return false;
	}
	record.size = out->size - start;
	memcpy(out->bytes + start, &record, sizeof(record));
	return true;
}

/* Pairs of steps, in address and then in line. */
static int64_t line_to_3_9(struct cursor table, int64_t line, int64_t offset)
{
	bool is_cut = cursor_left(&table) == MAX_TABLE_BYTES;

	while (cursor_left(&table) >= 2) {
		offset -= (int64_t)cursor_uint(&table, 1);
		if (offset < 0)
			return line;
		line += (int8_t)cursor_uint(&table, 1);
	}
	return is_cut ? 0 : line;
}

/* Pairs of a length and the step to its line. */
static int64_t line_3_10(struct cursor table, int64_t line, int64_t offset)
{
	while (cursor_left(&table) >= 2) {
		offset -= (int64_t)cursor_uint(&table, 1);

		int8_t step = (int8_t)cursor_uint(&table, 1);

		line += step == NO_LINE_3_10 ? 0 : step;
		if (offset < 0)
			return step == NO_LINE_3_10 ? 0 : line;
	}
	return 0;
}

static int64_t signed_varint(const uint8_t *at, const uint8_t *end)
{
	uint64_t value = 0;

	for (unsigned shift = 0; at < end && shift <= 30; shift += 6) {
		value |= (uint64_t)(*at & 63) << shift;
		if (!(*at++ & 64))
			break;
	}
	return value & 1 ? -(int64_t)(value >> 1) : (int64_t)(value >> 1);
}

/* Only the first byte of an entry has its top bit set, so the columns need no decoding. */
static int64_t line_from_3_11(const uint8_t *at, const uint8_t *end, int64_t line, int64_t offset)
{
	for (; at < end; at++) {
		if (!(*at & ENTRY_START))
			continue;

		unsigned kind = *at >> 3 & 15;

		if (kind == KIND_NO_COLUMNS || kind == KIND_LONG)
			line += signed_varint(at + 1, end);
		else if (kind >= KIND_FIRST_STEP && kind != KIND_NO_LINE)
			line += kind - KIND_FIRST_STEP;
		offset -= INT64_C(2) * ((*at & 7) + 1);
		if (offset < 0)
			return kind == KIND_NO_LINE ? 0 : line;
	}
	return 0;
}

int32_t code_record_line(const struct code_record *record, int minor, int64_t offset)
{
	const uint8_t *table = (const uint8_t *)record->bytes + record->table_offset;
	struct cursor cursor = cursor_over(table, record->table_size);
	int64_t line = record->first_line;

	if (offset >= 0 && minor <= 9)
		line = line_to_3_9(cursor, line, offset);
	else if (offset >= 0 && minor == 10)
		line = line_3_10(cursor, line, offset);
	else if (offset >= 0)
		line = line_from_3_11(table, table + record->table_size, line, offset);
	return line > 0 && line <= INT32_MAX ? (int32_t)line : 0;
}
