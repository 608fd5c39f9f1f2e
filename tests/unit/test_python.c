#include <sys/mman.h>
#include <unistd.h>

#include "base/random.h"
#include "tests/unit/unit.h"
#include "unwind/runtimes/python/code_cache.h"
#include "unwind/runtimes/python/greenlets.h"

enum {
	BASE = 0x10000,
	WORDS = 2048,
	TYPE_CODE = BASE + 64,
	TYPE_FRAME = BASE + 128,
	TYPE_STRING = BASE + 192,
	TYPE_DICT = BASE + 256,
	TYPE_COROUTINE = BASE + 320,
};

struct heap {
	struct memory memory;
	uint64_t words[WORDS];
};

static size_t read_heap(struct memory *memory, uint64_t address, void *bytes_out, size_t size)
{
	struct heap *heap = CONTAINER_OF(memory, struct heap, memory);

	if (address - BASE >= sizeof(heap->words))
		return 0;
	size = MIN(size, sizeof(heap->words) - (address - BASE));
	memcpy(bytes_out, (char *)heap->words + (address - BASE), size);
	return size;
}

static struct python_binary binary_of(const struct python_layout *layout)
{
	return (struct python_binary){ .layout = *layout,
				       .runtime = BASE,
				       .code_type = TYPE_CODE,
				       .frame_type = TYPE_FRAME,
				       .string_type = TYPE_STRING,
				       .dict_type = TYPE_DICT,
				       .coroutine_type = TYPE_COROUTINE };
}

static int32_t line_of(int minor, const char *table, size_t size, int64_t offset)
{
	AUTO_FREE struct code_record *record = xcalloc(1, sizeof(*record) + size);

	record->first_line = 100;
	record->table_size = size;
	memcpy(record->bytes, table, size);
	return code_record_line(record, minor, offset);
}

#define LINE(minor, table, offset) line_of(minor, table, sizeof(table) - 1, offset)

TEST(lines_go_forwards_and_backwards_in_each_format)
{
	/* 4 bytes on line 101, then 300 lines on for 2 bytes, then 2 lines back. */
	static const char to_3_9[] = "\x00\x01\x04\x7f\x00\x7f\x00\x2e\x02\xfe";
	static const char in_3_10[] = "\x04\x01\x00\x7f\x00\x7f\x02\x2e\x02\xfe\x02\x80";
	static const char from_3_11[] = "\xd9\x00\x00\xe8\x58\x09\xf0\x05\x00\x01\x01\xf8";
	static const int expected[] = { 101, 101, 401, 399 };

	for (int64_t i = 0; i < 4; i++) {
		assert_int_equal(LINE(9, to_3_9, 2 * i), expected[i]);
		assert_int_equal(LINE(10, in_3_10, 2 * i), expected[i]);
		assert_int_equal(LINE(11, from_3_11, 2 * i), expected[i]);
	}
	assert_int_equal(LINE(10, in_3_10, 8), 0);
	assert_int_equal(LINE(11, from_3_11, 8), 0);
	assert_int_equal(LINE(11, from_3_11, 1000), 0);
	assert_int_equal(LINE(11, from_3_11, -2), 100);
}

TEST(a_chain_that_loops_has_changed_and_is_not_deep)
{
	struct python_binary binary = binary_of(python_layout_find(13, false));
	struct heap heap = { .memory.read = read_heap };
	struct reader reader = reader_of(&binary, &heap.memory);
	python_frame_list frames = { 0 };

	for (size_t i = 0; i < 10; i++)
		heap.words[16 * i + 1] = BASE + 128 * (i + 1);
	assert_int_equal(chain_read_parked(&reader, BASE, &frames), WALK_COMPLETE);
	assert_int_equal(frames.count, 11);
	heap.words[16 * 10 + 1] = BASE + 128 * 4;
	assert_int_equal(chain_read_parked(&reader, BASE, &frames), WALK_CHANGED);
	vec_deinit(&frames);
}

static uint64_t any_object(struct random *random)
{
	return BASE + 8 * random_below(random, WORDS);
}

/* Mostly what objects are made of, so that the readers get far. */
static uint64_t any_word(struct random *random)
{
	switch (random_below(random, 8)) {
	case 0:
		return random_next(random) >> random_below(random, 64);
	case 1:
		return random_below(random, 8);
	case 2:
		return 0x64; /* The state of an ASCII string. */
	case 3:
		return TYPE_CODE + 64 * random_below(random, 5);
	default:
		return any_object(random);
	}
}

static size_t read_code(struct reader *reader, struct random *random)
{
	AUTO(buffer_deinit) struct buffer out = { 0 };

	if (!code_record_add(reader, any_object(random), &out)) {
		assert_int_equal(out.size, 0);
		return 0;
	}

	const struct code_record *record = (const void *)out.bytes;

	assert_int_equal(record->size, out.size);
	assert_true(code_record_line(record, reader->layout->minor, random_below(random, 99)) >= 0);
	return 1;
}

static void read_tasks(struct reader *reader, struct random *random)
{
	AUTO(buffer_deinit) struct buffer name = { 0 };
	AUTO(asyncio_deinit) struct asyncio asyncio = { .coroutine_offset = 16 };
	AUTO(greenlets_deinit) struct greenlets greenlets = { 0 };
	python_frame_list frames = { 0 };
	uint64_t object = any_object(random);

	asyncio.task_type = object_type(reader, object);
	vec_push(&asyncio.listed, object);
	asyncio_read(&asyncio, reader, 0, &frames, &name);
	vec_push(&greenlets.types, asyncio.task_type);
	vec_push(&greenlets.search.places, object + reader->layout->header_bytes - 8);
	greenlets.is_inline = random_below(random, 2);
	greenlets_read(&greenlets, reader, 0, &frames, &name);
	chain_read_thread(reader, any_object(random), &frames);
	assert_true(frames.count <= STACK_MAX_FRAMES);
	vec_deinit(&frames);
}

TEST(garbage_in_place_of_objects_is_read_within_bounds)
{
	struct heap heap = { .memory.read = read_heap };
	struct random random = { 1 };
	size_t codes = 0;

	for (const struct python_layout *layout = python_layouts; layout->minor; layout++) {
		struct python_binary binary = binary_of(layout);
		AUTO(thread_index_deinit) struct thread_index index = { 0 };
		struct thread_states states;

		for (size_t i = 0; i < WORDS; i++)
			heap.words[i] = any_word(&random);
		for (int i = 0; i < 1000; i++) {
			struct reader reader = reader_of(&binary, &heap.memory);

			heap.words[random_below(&random, WORDS)] = any_word(&random);
			thread_index_find(&index, &reader, &arch_x86_64, 0x64, &states);
			object_attribute_slot(&reader, any_object(&random), "_name");
			read_tasks(&reader, &random);
			for (int j = 0; j < 30; j++)
				codes += read_code(&reader, &random);
		}
	}
	assert_true(codes > 0);
}

TEST(a_prefetch_reads_what_the_process_has_around_holes)
{
	size_t page = getpagesize(), size = 8 * page;
	uint8_t *area =
		mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct live_memory live = live_memory_of(getpid());
	AUTO(prefetch_deinit) struct prefetch prefetch = { 0 };
	struct random random = { 2 };

	assert_true(area != MAP_FAILED);
	for (size_t i = 0; i < size; i++)
		area[i] = random_next(&random);
	assert_int_equal(mprotect(area + 3 * page, page, PROT_NONE), 0);
	for (int round = 0; round < 200; round++) {
		prefetch_begin(&prefetch, &live);
		for (int i = 0; i < round % 12; i++)
			prefetch_want(&prefetch,
				      (uintptr_t)area + random_below(&random, size - 999),
				      random_below(&random, 999));
		prefetch_fetch(&prefetch);
		for (int i = 0; i < 20; i++) {
			uint8_t got[300];
			size_t start = random_below(&random, size - sizeof(got));
			bool is_readable = start + sizeof(got) <= 3 * page || start >= 4 * page;

			assert_int_equal(memory_read(&prefetch.memory, (uintptr_t)area + start, got,
						     sizeof(got)),
					 is_readable);
			if (is_readable)
				assert_memory_equal(got, area + start, sizeof(got));
		}
	}
	munmap(area, size);
}
