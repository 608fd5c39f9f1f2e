#include "base/channel.h"
#include "base/cursor.h"
#include "base/intern.h"
#include "base/notes.h"
#include "base/proc.h"
#include "base/random.h"
#include "base/text.h"
#include "tests/unit/unit.h"

TEST(map_agrees_with_an_array_under_random_changes)
{
	struct random random = { 1 };
	struct map map = { 0 };
	uint64_t model[300] = { 0 };

	for (int i = 0; i < 50000; i++) {
		uint64_t key = random_below(&random, ARRAY_SIZE(model));

		assert_int_equal(map_get(&map, key), model[key]);
		model[key] = random_below(&random, 3);
		map_put(&map, key, model[key]);
	}

	size_t used = 0;

	for (size_t i = 0; i < ARRAY_SIZE(model); i++)
		used += model[i] != 0;
	assert_int_equal(map.count, used);
	map_deinit(&map);
}

TEST(equal_strings_get_one_number_and_one_copy)
{
	struct intern intern = { 0 };
	const char *first = intern_text(&intern, "first");

	for (uint32_t i = 0; i < 20000; i++) {
		uint32_t value = i % 5000;

		assert_int_equal(intern_add(&intern, &value, sizeof(value)), value + 1);
	}
	assert_ptr_equal(intern_text(&intern, "first"), first);
	assert_string_equal(first, "first");
	intern_deinit(&intern);
}

TEST(cursor_reads_leb128_and_fails_past_the_end)
{
	struct cursor cursor = cursor_over("\xe5\x8e\x26\xc0\xbb\x78\xfe\xff\x80", 9);

	assert_int_equal(cursor_uleb(&cursor), 624485);
	assert_int_equal(cursor_sleb(&cursor), -123456);
	assert_int_equal(cursor_int(&cursor, 2), -2);
	assert_false(cursor.failed);
	assert_int_equal(cursor_uleb(&cursor), 0);
	assert_true(cursor.failed);
	assert_string_equal(cursor_text(&cursor), "");
}

TEST(every_character_survives_utf8)
{
	AUTO(buffer_deinit) struct buffer text = { 0 };

	for (uint32_t code = 0, back; code < 0x110100; code += 7) {
		bool valid = code < 0xd800 || (code > 0xdfff && code < 0x110000);

		text.size = 0;
		utf8_encode(&text, code);
		assert_int_equal(utf8_decode(text.bytes, text.size, &back), text.size);
		assert_int_equal(back, valid ? code : 0xfffd);
	}
}

TEST(random_bytes_are_repaired_to_utf8)
{
	AUTO(buffer_deinit) struct buffer text = { 0 };
	struct random random = { 2 };

	for (int i = 0; i < 20000; i++) {
		uint64_t bytes = random_next(&random);

		text.size = 0;
		text_add_repaired(&text, (const char *)&bytes, sizeof(bytes));
		assert_true(utf8_is_valid(text.bytes, text.size));
	}
	assert_false(utf8_is_valid("\xc0\xaf", 2));
	assert_false(utf8_is_valid("\xed\xa0\x80", 3));
	assert_false(utf8_is_valid("\xe2\x82", 2));
}

TEST(names_stay_text_on_a_terminal_and_in_json)
{
	AUTO(buffer_deinit) struct buffer text = { 0 };

	text_add_printable(&text, "a\033[2J\xc2\x9b\n\xc3\xa9");
	text_add_json(&text, "</script>\"\\\n");
	assert_string_equal(buffer_text(&text), "a\\x1b[2J\\x9b\\x0a\xc3\xa9"
						"\"\\u003c/script>\\\"\\\\\\u000a\"");
}

TEST(quantities_are_written_for_people)
{
	assert_string_equal(text_duration(31400).text, "31 us");
	assert_string_equal(text_duration(2500000000).text, "2.5 s");
	assert_string_equal(text_duration(14700000000000).text, "4 h 05 min");
	assert_string_equal(text_size(1400000).text, "1.4 MB");
	assert_string_equal(text_count(-123456).text, "-123,456");
}

TEST(stat_is_parsed_from_the_last_parenthesis)
{
	const char *text =
		"7 (a) R (b\n) S 3 7 7 0 -1 64 1 0 0 0 20 5 0 0 20 0 4 0 900 1 1 1 1 1 1 0 "
		"0 0 0 0 0 0 0 0 17 1 0 0\n";
	struct proc_stat stat;

	assert_true(proc_stat_parse(text, &stat));
	assert_string_equal(stat.name, "a) R (b\n");
	assert_int_equal(stat.state, 'S');
	assert_int_equal(stat.parent, 3);
	assert_int_equal(stat.cpu_ticks, 25);
	assert_int_equal(stat.threads, 4);
	assert_int_equal(stat.start_ticks, 900);
	assert_int_equal(stat.processor, 1);
	for (size_t length = 0; length < strlen(text) - 7; length++) {
		AUTO_FREE char *cut = xstrndup(text, length);

		assert_false(proc_stat_parse(cut, &stat));
	}
}

TEST(notes_are_said_once_and_are_bounded)
{
	struct notes *notes = notes_create();

	for (int i = 0; i < 1000; i++)
		notes_add(notes, "note %d", i / 2);
	assert_string_equal(notes_get(notes, 1), "note 1");
	assert_string_equal(notes_get(notes, NOTES_MAX - 1), "further notes were left out");
	assert_null(notes_get(notes, NOTES_MAX));
	notes_destroy(notes);
}

static void *send_quietly(void *channel)
{
	static struct parcel parcels[1000];

	for (size_t i = 0; i < ARRAY_SIZE(parcels); i++) {
		struct parcel_list one = { 0 };

		parcels[i].size_bytes = 1;
		parcel_list_add(&one, &parcels[i]);
		channel_wait_for_room(channel);
		channel_send_quietly(channel, &one);
	}
	channel_close(channel);
	return NULL;
}

TEST(a_channel_that_fills_quietly_still_delivers_everything_in_order)
{
	struct channel channel;
	struct parcel *last = NULL;
	pthread_t sender;
	int count = 0;

	channel_init(&channel, 64);
	assert_int_equal(pthread_create(&sender, NULL, send_quietly, &channel), 0);
	for (struct parcel *parcel; (parcel = channel_receive(&channel)); last = parcel, count++)
		assert_true(!last || parcel == last + 1);
	pthread_join(sender, NULL);
	assert_int_equal(count, 1000);
	channel_deinit(&channel);
}
