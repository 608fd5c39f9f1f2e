/* Go's table of functions. Tables are made up from a seed, in both formats, and read back. */
#include "base/random.h"
#include "tests/unit/bytes_memory.h"
#include "tests/unit/unit.h"
#include "unwind/runtimes/go/table.h"

#define NONE UINT32_MAX

enum {
	HEADER = 0x10000,
	TEXT = 0x400000,
	HEADER_BYTES = 72,
	MAX_FUNCTIONS = 6,
	MAX_STEPS = 700, /* So that a list of values can be longer than one read. */
	MAX_INLINED = 5,
	FILES = 3,
	MAX_TEXTS_BYTES = 2 * GO_MAX_INLINED * 1025,
};

enum part {
	NAMES,
	UNITS,
	FILE_NAMES,
	VALUES,
	FUNCTIONS,
	FUNCDATA,
	PARTS
};

enum column {
	FRAME_BYTES,
	FILE_NUMBER,
	LINE,
	INLINED, /* -1 in the function's own code. */
	COLUMNS
};

/* A step is pc_quantum bytes. Inlined function N is called at step N, so from one before it. */
struct function {
	uint32_t entry, steps;
	int32_t values[COLUMNS][MAX_STEPS];
};

struct model {
	struct random random;
	bool has_start_lines;
	uint32_t pc_quantum, count, text_bytes;
	struct function functions[MAX_FUNCTIONS];
	struct buffer parts[PARTS], bytes;
};

static void add_uint(struct buffer *out, uint64_t value, size_t size)
{
	buffer_add(out, &value, size);
}

#define ADD_WORDS(out, ...) \
	buffer_add(out, (uint32_t[]){ __VA_ARGS__ }, sizeof((uint32_t[]){ __VA_ARGS__ }))

static void add_varint(struct buffer *out, uint32_t value)
{
	for (; value >= 0x80; value >>= 7)
		add_uint(out, value | 0x80, 1);
	add_uint(out, value, 1);
}

static uint32_t add_name(struct buffer *out, const char *prefix, uint32_t number)
{
	uint32_t offset = out->size;

	buffer_printf(out, "%s%u", prefix, number);
	buffer_add_byte(out, 0);
	return offset;
}

static uint32_t add_values(struct buffer *out, const int32_t *values, uint32_t steps)
{
	uint32_t offset = out->size;
	int32_t last = -1;

	for (uint32_t start = 0, limit = 0; start < steps; start = limit) {
		int32_t change = values[start] - last;

		while (limit < steps && values[limit] == values[start])
			limit++;
		add_varint(out, change < 0 ? -2 * change - 1 : 2 * change);
		add_varint(out, limit - start);
		last = values[start];
	}
	buffer_add_byte(out, 0);
	return offset;
}

static void invent_function(struct random *random, struct function *function)
{
	function->steps = 1 + random_below(random, random_below(random, 4) ? 20 : MAX_STEPS);
	for (uint32_t step = 0; step < function->steps; step++) {
		const int32_t limits[] = { 1 << 20, FILES, 100000, MIN(step, MAX_INLINED) + 1 };

		for (int column = 0; column < COLUMNS; column++) {
			int32_t *value = &function->values[column][step];

			*value =
				(int32_t)random_below(random, limits[column]) - (column == INLINED);
			if (step && !random_below(random, 3))
				*value = value[-1];
		}
	}
}

static uint32_t add_inline_tree(struct model *model)
{
	struct buffer *out = &model->parts[FUNCDATA];
	uint32_t offset = out->size;

	for (uint32_t i = 0; i < MAX_INLINED; i++) {
		uint32_t name = add_name(&model->parts[NAMES], "inlined", i);

		if (model->has_start_lines)
			ADD_WORDS(out, 10 + i, name, i * model->pc_quantum, 200 + i);
		else
			ADD_WORDS(out, (10 + i) << 16 | 0xffff, 0, 0, name, i * model->pc_quantum);
	}
	return offset;
}

/* Each function is a unit of its own, with the files in another order. */
static void add_record(struct model *model, uint32_t index, struct buffer *out)
{
	const struct function *function = &model->functions[index];
	uint32_t offsets[COLUMNS], spare_pcdata = random_below(&model->random, 3);

	for (int column = 0; column < COLUMNS; column++)
		offsets[column] = add_values(&model->parts[VALUES], function->values[column],
					     function->steps);
	for (uint32_t i = 0; i < FILES; i++)
		ADD_WORDS(&model->parts[UNITS],
			  add_name(&model->parts[FILE_NAMES], "file", (index + i) % FILES));
	ADD_WORDS(out, function->entry, add_name(&model->parts[NAMES], "function", index), 0, 0,
		  offsets[FRAME_BYTES], offsets[FILE_NUMBER], offsets[LINE], 3 + spare_pcdata,
		  index * FILES);
	if (model->has_start_lines)
		ADD_WORDS(out, 100 + index);
	ADD_WORDS(out, index | GO_WRITES_SP << 8 | 4 << 24, 0, 0, offsets[INLINED]);
	while (spare_pcdata--)
		ADD_WORDS(out, 0);
	ADD_WORDS(out, NONE, NONE, NONE, add_inline_tree(model));
}

static void join_parts(struct model *model)
{
	struct buffer *out = &model->bytes;
	uint64_t offset = HEADER_BYTES;

	add_uint(out, model->has_start_lines ? 0xfffffff1 : 0xfffffff0, 6);
	add_uint(out, model->pc_quantum | 8 << 8, 2);
	ADD_WORDS(out, model->count, 0, FILES, 0, 0, 0);
	for (int part = 0; part < FUNCDATA; offset += model->parts[part++].size)
		add_uint(out, offset, 8);
	for (int part = 0; part < PARTS; part++)
		buffer_add(out, model->parts[part].bytes, model->parts[part].size);
}

static struct model *model_create(uint64_t seed)
{
	struct model *model = xcalloc(1, sizeof(*model));
	AUTO(buffer_deinit) struct buffer records = { 0 };

	model->random.state = seed;
	model->has_start_lines = seed & 1;
	model->pc_quantum = seed & 2 ? 4 : 1;
	model->count = 1 + random_below(&model->random, MAX_FUNCTIONS);
	buffer_add_byte(&model->parts[VALUES], 0); /* Offset 0 stands for no list. */
	for (uint32_t i = 0; i < model->count; i++) {
		struct function *function = &model->functions[i];

		invent_function(&model->random, function);
		function->entry = model->text_bytes;
		model->text_bytes += (function->steps + 1) * model->pc_quantum; /* With padding. */
		ADD_WORDS(&model->parts[FUNCTIONS], function->entry,
			  8 * model->count + 4 + records.size);
		add_record(model, i, &records);
	}
	ADD_WORDS(&model->parts[FUNCTIONS], model->text_bytes);
	buffer_add(&model->parts[FUNCTIONS], records.bytes, records.size);
	join_parts(model);
	return model;
}

static void model_destroy(struct model *model)
{
	for (int part = 0; part < PARTS; part++)
		buffer_deinit(&model->parts[part]);
	buffer_deinit(&model->bytes);
	free(model);
}

static bool open_table(const struct model *model, struct bytes_memory *source,
		       struct go_table *table_out)
{
	uint64_t funcdata = HEADER + model->bytes.size - model->parts[FUNCDATA].size;

	return go_table_open(&source->memory, HEADER, TEXT, funcdata, table_out);
}

static void assert_name(const char *name, const char *prefix, uint32_t number)
{
	AUTO_FREE char *expected = xasprintf("%s%u", prefix, number);

	assert_string_equal(name, expected);
}

static void check_step(const struct model *model, const struct go_table *table, uint32_t index,
		       uint32_t step)
{
	const struct function *truth = &model->functions[index];
	uint64_t pc = TEXT + truth->entry + step * model->pc_quantum;
	AUTO(buffer_deinit) struct buffer texts = { 0 };
	struct go_call calls[GO_MAX_INLINED];
	struct go_function function;

	assert_true(go_table_find(table, pc, &function));
	assert_int_equal(function.entry, TEXT + truth->entry);
	assert_int_equal(function.flags, GO_WRITES_SP);
	assert_int_equal(go_table_frame_bytes(table, &function, pc),
			 step < truth->steps ? truth->values[FRAME_BYTES][step] : -1);
	if (step == truth->steps)
		return;

	size_t count = go_table_calls(table, &function, pc, &texts, calls);

	for (size_t i = 0; i < count; i++) {
		int32_t inlined = truth->values[INLINED][step];
		bool is_own = inlined < 0;
		uint32_t number = is_own ? index : (uint32_t)inlined;

		assert_int_equal(is_own, i + 1 == count);
		assert_name(texts.bytes + calls[i].name, is_own ? "function" : "inlined", number);
		assert_name(texts.bytes + calls[i].file, "file",
			    (index + truth->values[FILE_NUMBER][step]) % FILES);
		assert_int_equal(calls[i].line, truth->values[LINE][step]);
		assert_int_equal(calls[i].id, (is_own ? 0 : 10) + number);
		assert_int_equal(calls[i].start_line,
				 model->has_start_lines ? (is_own ? 100 : 200) + number : 0);
		step = inlined;
	}
}

TEST(every_pc_has_the_frame_and_the_calls_that_were_written)
{
	for (uint64_t seed = 0; seed < 16; seed++) {
		struct model *model = model_create(seed);
		struct bytes_memory source =
			bytes_memory_at(HEADER, model->bytes.bytes, model->bytes.size);
		struct go_function function;
		struct go_table table;

		assert_true(open_table(model, &source, &table));
		for (uint32_t i = 0; i < model->count; i++) {
			AUTO_FREE char *name = xasprintf("function%u", i);

			for (uint32_t step = 0; step <= model->functions[i].steps; step++)
				check_step(model, &table, i, step);
			assert_true(go_table_find_named(&table, name, &function));
			assert_int_equal(function.entry, TEXT + model->functions[i].entry);
		}
		assert_false(go_table_find_named(&table, "function", &function));
		assert_false(go_table_find(&table, TEXT - 1, &function));
		assert_false(go_table_find(&table, TEXT + model->text_bytes, &function));
		model_destroy(model);
	}
}

/* Returns whether a function was found. */
static bool probe(struct model *model, const struct go_table *table)
{
	uint64_t pc = TEXT + random_below(&model->random, model->text_bytes);
	AUTO(buffer_deinit) struct buffer texts = { 0 };
	struct go_call calls[GO_MAX_INLINED];
	struct go_function function;

	if (!go_table_find(table, pc, &function))
		return false;
	assert_in_range(pc, function.entry, function.limit - 1);
	go_table_frame_bytes(table, &function, pc);

	size_t count = go_table_calls(table, &function, pc, &texts, calls);

	assert_in_range(count, 1, GO_MAX_INLINED);
	assert_in_range(texts.size, 2, MAX_TEXTS_BYTES);
	assert_int_equal(texts.bytes[texts.size - 1], 0);
	for (size_t i = 0; i < count; i++)
		assert_true(calls[i].name < texts.size && calls[i].file < texts.size &&
			    calls[i].line >= 0);
	return true;
}

TEST(a_damaged_or_cut_table_is_refused_or_gives_bounded_answers)
{
	int refused = 0, found = 0;

	for (uint64_t seed = 0; seed < 1000; seed++) {
		struct model *model = model_create(seed);
		struct random *random = &model->random;
		struct buffer *bytes = &model->bytes;
		size_t size = seed % 5 ? bytes->size : random_below(random, bytes->size);
		struct bytes_memory source = bytes_memory_at(HEADER, bytes->bytes, size);
		struct go_table table;

		for (size_t i = 0; i <= bytes->size / 50; i++)
			bytes->bytes[random_below(random, bytes->size)] = (char)random_next(random);

		bool is_open = open_table(model, &source, &table);

		refused += !is_open;
		for (int i = 0; is_open && i < 8; i++)
			found += probe(model, &table);
		model_destroy(model);
	}
	assert_in_range(refused, 100, 900);
	assert_true(found > 1000);
}
