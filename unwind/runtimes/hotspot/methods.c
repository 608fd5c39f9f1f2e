#include "unwind/runtimes/hotspot/methods.h"

#include "base/text.h"

#define LAMBDA "$$Lambda"

enum {
	MAX_SYMBOL_BYTES = 2048,
	MAX_LINES_BYTES = 1 << 17,
	LONG_LINE_STEP = 0xff,
	SURROGATE_PAIR_BYTES = 6,
};

struct line_stream {
	struct cursor bytes;
	uint32_t index, line;
};

static uint32_t signed_varint(const struct tables *tables, struct cursor *bytes)
{
	uint32_t zigzag = vm_varint(tables, bytes);

	return zigzag >> 1 ^ -(zigzag & 1);
}

static bool next_line(const struct tables *tables, struct line_stream *stream)
{
	uint32_t step = cursor_uint(&stream->bytes, 1);

	if (step == LONG_LINE_STEP) {
		stream->index += signed_varint(tables, &stream->bytes);
		stream->line += signed_varint(tables, &stream->bytes);
	} else {
		stream->index += step >> 3;
		stream->line += step & 7;
	}
	return step && !stream->bytes.failed;
}

int32_t method_line(const struct tables *tables, const struct method *method, uint32_t index)
{
	struct line_stream stream = { .bytes = cursor_over(method->lines, method->lines_size) };
	uint32_t best_index = 0, line = 0;

	while (next_line(tables, &stream)) {
		if (stream.index == index)
			return (int32_t)stream.line;
		if (stream.index < index && stream.index >= best_index) {
			best_index = stream.index;
			line = stream.line;
		}
	}
	return (int32_t)line;
}

/* The JVM encodes each half of a surrogate pair as if it were a character. */
static void add_modified_utf8(struct buffer *text, const uint8_t *bytes, size_t size)
{
	const uint8_t *end = bytes + size, *pair;

	while ((pair = memchr(bytes, 0xed, end - bytes)) && end - pair >= SURROGATE_PAIR_BYTES) {
		bool is_pair = pair[1] >> 4 == 0xa && pair[3] == 0xed && pair[4] >> 4 == 0xb;

		buffer_add(text, bytes, pair + !is_pair - bytes);
		if (is_pair)
			utf8_encode(text, 0x10000 + ((pair[1] & 15) << 16 | (pair[2] & 63) << 10 |
						     (pair[4] & 15) << 6 | (pair[5] & 63)));
		bytes = pair + (is_pair ? SURROGATE_PAIR_BYTES : 1);
	}
	buffer_add(text, bytes, end - bytes);
}

static void add_symbol(struct reader *reader, uint64_t symbol, struct buffer *text)
{
	uint64_t length = read_field(reader, symbol, VM_SYMBOL_LENGTH);
	uint8_t bytes[MAX_SYMBOL_BYTES];

	length = MIN(length, sizeof(bytes));
	/* No name is empty or has a zero byte, which tells most garbage from a symbol. */
	if (length &&
	    memory_read(reader->memory, symbol + vm_value(reader->tables, VM_SYMBOL_BODY), bytes,
			length) &&
	    !memchr(bytes, 0, length))
		add_modified_utf8(text, bytes, length);
	else
		reader->failed = true;
}

void pool_add_symbol(struct reader *reader, uint64_t pool, uint32_t slot, struct buffer *text)
{
	uint64_t address = pool + vm_value(reader->tables, VM_POOL_SIZEOF) + 8 * (uint64_t)slot;

	add_symbol(reader, read_number(reader, address, 8) & ~UINT64_C(1), text);
}

void class_name_tidy(struct buffer *name)
{
	char *text = buffer_text(name), *lambda;

	/* A hidden class ends in its address, and before JDK 21 a lambda's in a serial number. */
	*(strstr(text, "+0x") ?: text + name->size) = '\0';
	lambda = strstr(text, LAMBDA "$");
	if (lambda) {
		char *number = lambda + strlen(LAMBDA "$");

		if (!number[strspn(number, "0123456789")])
			number[-1] = '\0';
	}
	name->size = strlen(text);
	while ((text = strchr(text, '/')))
		*text = '.';
}

/* Fills code->name and code->file. */
static void read_names(struct code *code, struct reader *reader, uint64_t constant)
{
	uint64_t pool = read_field(reader, constant, VM_CONST_POOL);
	uint64_t holder = read_field(reader, pool, VM_POOL_HOLDER);
	uint32_t source = vm_has(code->tables, VM_POOL_SOURCE)
				  ? read_field(reader, pool, VM_POOL_SOURCE)
				  : read_field(reader, holder, VM_CLASS_SOURCE);

	code->name.size = code->file.size = 0;
	add_symbol(reader, read_field(reader, holder, VM_CLASS_NAME), &code->name);
	if (source) {
		const char *class_name = buffer_text(&code->name),
			   *slash = strrchr(class_name, '/');

		buffer_add(&code->file, class_name, slash ? slash + 1 - class_name : 0);
		pool_add_symbol(reader, pool, source, &code->file);
	}
	class_name_tidy(&code->name);
	buffer_add_byte(&code->name, '.');
	pool_add_symbol(reader, pool, read_field(reader, constant, VM_CONST_NAME), &code->name);
}

/* The lines are left in code->scratch. */
static void read_code(struct code *code, struct reader *reader, uint64_t constant,
		      struct method *method)
{
	const struct tables *tables = code->tables;
	uint64_t limit = constant + 8 * read_field(reader, constant, VM_CONST_WORDS);

	method->bytecodes = constant + vm_value(tables, VM_CONST_SIZEOF);
	method->bytecode_size = read_field(reader, constant, VM_CONST_CODE_SIZE);

	uint64_t start = method->bytecodes + method->bytecode_size;

	reader->failed |= start > limit;
	if (!(read_field(reader, constant, VM_CONST_FLAGS) & vm_value(tables, VM_CONST_HAS_LINES)))
		return;

	size_t size = MIN(limit - start, MAX_LINES_BYTES);
	char *bytes = buffer_reserve(&code->scratch, size);
	struct line_stream stream = { .bytes = cursor_over(bytes, size) };

	if (!memory_read(reader->memory, start, bytes, size)) {
		reader->failed = true;
		return;
	}
	while (next_line(tables, &stream))
		method->start_line = method->start_line ?: (int32_t)stream.line;
	method->lines = (const uint8_t *)bytes;
	method->lines_size = size - cursor_left(&stream.bytes);
}

static bool read_method(struct code *code, uint64_t address, struct method *method)
{
	struct reader reader = code_reader(code);

	code->log.count = 0;
	code->prefetch.log = &code->log;

	uint64_t constant = read_field(&reader, address, VM_METHOD_CONST);

	read_names(code, &reader, constant);
	read_code(code, &reader, constant, method);
	code->prefetch.log = NULL;
	method->name = buffer_text(&code->name);
	method->file = buffer_text(&code->file);
	method->digest =
		hash_combine(hash_combine(hash_text(method->name), hash_text(method->file)),
			     hash_combine(hash_bytes(method->lines, method->lines_size),
					  constant + method->bytecode_size));
	return !reader.failed;
}

static struct method *keep(struct code *code, uint64_t address, struct method *method)
{
	ranges_coalesce(&code->log);
	method->footprint = arena_copy(&code->arena, code->log.items,
				       code->log.count * sizeof(*code->log.items));
	method->footprint_count = code->log.count;
	method->name = intern_text(&code->texts, method->name);
	method->file = intern_text(&code->texts, method->file);
	if (method->lines)
		method->lines = arena_copy(&code->arena, method->lines, method->lines_size);
	method = arena_copy(&code->arena, method, sizeof(*method));
	map_put_pointer(&code->methods, address, method);
	return method;
}

const struct method *method_find(struct code *code, uint64_t address, int64_t since_ns)
{
	struct method *known = map_get_pointer(&code->methods, address);

	if (!known || known->checked_ns < since_ns) {
		struct method now = { .replaced_ns = known ? code->begun_ns : 0 };

		if (!address || address % 8 || !read_method(code, address, &now))
			return NULL;
		if (!known || known->digest != now.digest)
			known = keep(code, address, &now);
		known->checked_ns = code->begun_ns;
	}
	return known;
}

void method_want(struct code *code, uint64_t address)
{
	struct method *method = map_get_pointer(&code->methods, address);

	if (!method || method->checked_ns >= code->snapshot_ns ||
	    method->wanted_ns == code->begun_ns)
		return;
	method->wanted_ns = code->begun_ns;
	for (size_t i = 0; i < method->footprint_count; i++)
		prefetch_want(&code->prefetch, method->footprint[i].address,
			      method->footprint[i].size);
}
