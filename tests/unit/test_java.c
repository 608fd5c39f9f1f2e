/* The parts of Java support that need no JVM. */
#include "base/random.h"
#include "tests/unit/unit.h"
#include "unwind/runtimes/hotspot/command.h"
#include "unwind/runtimes/hotspot/methods.h"
#include "unwind/runtimes/hotspot/posture.h"

#define BYTES(text) cursor_over(text, sizeof(text) - 1)

static void add_varint(struct buffer *out, uint32_t value, uint32_t bias)
{
	uint32_t low_codes = 192 - bias;

	for (int i = 0; i < 4 && value >= low_codes; i++) {
		value -= low_codes;
		buffer_add_byte(out, 192 + value % 64);
		value /= 64;
	}
	buffer_add_byte(out, value + bias);
}

static void add_signed_varint(struct buffer *out, int32_t value, uint32_t bias)
{
	add_varint(out, (uint32_t)value << 1 ^ (uint32_t)(value >> 31), bias);
}

TEST(numbers_are_read_back_in_both_encodings)
{
	AUTO(buffer_deinit) struct buffer bytes = { 0 };
	struct random random = { 1 };

	for (int i = 0; i < 10000; i++) {
		struct tables tables = { .major_version = i % 2 ? 20 : 19 };
		uint32_t value = (uint32_t)random_next(&random) >> random_below(&random, 32);

		bytes.size = 0;
		add_varint(&bytes, value, i % 2);

		struct cursor cursor = cursor_over(bytes.bytes, bytes.size);

		assert_int_equal(vm_varint(&tables, &cursor), value);
		assert_true(!cursor.failed && !cursor_left(&cursor));
	}
}

TEST(a_bytecode_has_the_line_of_the_last_entry_before_it)
{
	AUTO(buffer_deinit) struct buffer table = { 0 };
	struct tables tables = { .major_version = 21 };
	struct random random = { 2 };
	int32_t lines[2000], line = 0;
	size_t count = 0;

	for (int32_t step = 0; count + 50 < ARRAY_SIZE(lines);) {
		int32_t rise = (int32_t)random_below(&random, 20) + (line > 10 ? -5 : 1);

		if (step < 31 && rise >= 0 && rise < 8) {
			buffer_add_byte(&table, step << 3 | rise);
		} else {
			buffer_add_byte(&table, 0xff);
			add_signed_varint(&table, step, 1);
			add_signed_varint(&table, rise, 1);
		}
		line += rise;
		step = 1 + (int32_t)random_below(&random, 50);
		for (int32_t i = 0; i < step; i++)
			lines[count++] = line;
	}
	buffer_add_byte(&table, 0);

	struct method method = { .lines = (uint8_t *)table.bytes, .lines_size = table.size };

	for (size_t index = 0; index < count; index++)
		assert_int_equal(method_line(&tables, &method, index), lines[index]);
	method.lines_size = 0;
	assert_int_equal(method_line(&tables, &method, 5), 0);
}

TEST(class_names_lose_what_changes_from_run_to_run)
{
	static const char *const cases[][2] = {
		{ "a/b/C$D", "a.b.C$D" },
		{ "a/C$$Lambda$17", "a.C$$Lambda" },
		{ "a/C$$Lambda$17+0x00007f0001", "a.C$$Lambda" },
		{ "a/C$$Lambda+0x00007f0001", "a.C$$Lambda" },
		{ "a/C$$Lambda$Own", "a.C$$Lambda$Own" },
		{ "a/C$1", "a.C$1" },
		{ "java/lang/invoke/LambdaForm$MH+0x0800", "java.lang.invoke.LambdaForm$MH" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		AUTO(buffer_deinit) struct buffer name = { 0 };

		buffer_add_text(&name, cases[i][0]);
		class_name_tidy(&name);
		assert_string_equal(buffer_text(&name), cases[i][1]);
	}
}

/* The words of the command line, and the names, are separated by "|". */
static void assert_names(const char *command, const char *line, const char *expected)
{
	AUTO(survey_deinit) struct survey survey = { 0 };
	AUTO(buffer_deinit) struct buffer joined = { 0 };
	AUTO_FREE char *words = xstrdup(line);

	for (char *bar = words; (bar = strchr(bar, '|'));)
		*bar++ = '\0';
	command_add_names(command, words, strlen(line), &survey);
	vec_each(name, &survey.names)
		buffer_printf(&joined, "%s%s", joined.size ? "|" : "", *name);
	assert_string_equal(buffer_text(&joined), expected);
}

TEST(a_jvm_is_named_after_what_it_runs)
{
	assert_names("Main", "java|Main", "Main");
	assert_names("a.b.Main x y", "java|@file|y", "Main|a.b.Main");
	assert_names("a/b/Main", "java|a/b/Main", "Main|a.b.Main");
	assert_names("my.mod/a.Main x", "java|-m|my.mod/a.Main|x", "Main|a.Main");
	assert_names("app.jar x", "java|@file", "app.jar");
	assert_names("/my apps/a.war x", "java|-jar|/my apps/a.war|x", "a.war|/my apps/a.war");
	assert_names("jdk.compiler/com.sun.tools.javac.launcher.Main d/Job.java x",
		     "java|d/Job.java|x", "Job.java|d/Job.java|Job");
	assert_names("", "embedder", "");
}

/* -1 stands for a whole frame. */
static int size_at(const struct arch *arch, struct cursor code, size_t prologue_size, size_t offset)
{
	struct blob blob = { .kind = BLOB_METHOD,
			     .frame_bytes = 48,
			     .entry = 0x1000,
			     .frame_complete = 0x1000 + prologue_size };

	cursor_take(&code, offset);

	struct posture posture = posture_at(arch, &blob, blob.entry + offset, code);

	return posture.is_partial ? (int)posture.size_bytes : -1;
}

TEST(an_x86_frame_grows_and_shrinks_with_its_instructions)
{
	struct cursor code = BYTES("\xe9\x00\x00\x00\x00\xfe\xff" /* 0: a retired method's probe */
				   "\x55"			  /* 7: push %rbp */
				   "\x48\x83\xec\x20"		  /* 8: sub $32, %rsp */
				   "\xe8\x00\x00\x00\x00"	  /* 12: call */
				   "\x48\x83\xc4\x20"		  /* 17: add $32, %rsp */
				   "\x5d"			  /* 21: pop %rbp */
				   "\x49\x3b\x67\x28"		  /* 22: cmp 40(%r15), %rsp */
				   "\x0f\x87\x01\x00\x00\x00"	  /* 26: ja */
				   "\xc3");			  /* 32: ret */
	static const int sizes[][2] = { { 0, 8 },   { 7, 8 },  { 8, 16 }, { 12, -1 }, { 17, -1 },
					{ 21, 16 }, { 22, 8 }, { 26, 8 }, { 32, 8 } };

	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++)
		assert_int_equal(size_at(&arch_x86_64, code, 12, sizes[i][0]), sizes[i][1]);
	assert_true(posture_follows_call(&arch_x86_64, code.next + 9, 8));
	assert_false(posture_follows_call(&arch_x86_64, code.next + 13, 8));
}

TEST(an_aarch64_frame_grows_and_shrinks_with_its_instructions)
{
	static const uint32_t words[] = {
		0xd503201f, /* nop */
		0xd100c3ff, /* sub sp, sp, #48 */
		0xa9027bfd, /* stp x29, x30, [sp, #32] */
		0x94000010, /* bl */
		0xa9427bfd, /* ldp x29, x30, [sp, #32] */
		0x9100c3ff, /* add sp, sp, #48 */
		0xeb2863ff, /* cmp sp, x8 */
		0x54000048, /* b.hi */
		0xd65f03c0, /* ret */
	};
	static const int sizes[] = { 0, 0, 48, -1, -1, -1, 0, 0, 0 };

	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++)
		assert_int_equal(
			size_at(&arch_aarch64, cursor_over(words, sizeof(words)), 12, 4 * i),
			sizes[i]);
	assert_true(posture_follows_call(&arch_aarch64, (const uint8_t *)(words + 2), 8));
	assert_false(posture_follows_call(&arch_aarch64, (const uint8_t *)(words + 3), 8));
}
