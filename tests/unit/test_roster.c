#include "cli/dumping/roster_text.h"
#include "tests/unit/unit.h"

static void add(struct roster *roster, const char *function, int64_t tid, const char *name)
{
	AUTO(catalog_deinit) struct catalog catalog = { 0 };
	const struct location *frame = catalog_named(&catalog, function, NULL);
	const struct label labels[] = {
		{ LABEL_PID, .number = 7 },
		{ LABEL_PROCESS_NAME, .text = "app" },
		{ LABEL_STATE, .text = tid ? "sleeping" : "parked" },
		{ tid ? LABEL_THREAD_NAME : LABEL_TASK, .text = name },
		{ LABEL_TID, .number = tid },
	};
	struct sample sample = {
		.frames = &frame,
		.depth = 1,
		.values = (int64_t[]){ 1, 0, 1 },
		.labels = labels,
		.label_count = ARRAY_SIZE(labels) - !tid,
	};

	roster->sink.sample(&roster->sink, &sample, NULL);
}

TEST(parked_tasks_are_grouped_after_the_threads)
{
	AUTO(buffer_deinit) struct buffer text = { 0 };
	AUTO(roster_deinit) struct roster roster;

	roster_init(&roster);
	add(&roster, "wait", 0, "Task-10");
	add(&roster, "wait", 0, "Task-9");
	add(&roster, "wait", 0, "Task-10");
	add(&roster, "serve\033", 0, "main\033");
	add(&roster, "wait", 7, "app");
	add(&roster, "again", 7, "app");
	roster.sink.end(&roster.sink, NULL, NULL);
	roster_add_text(&text, &roster, false);
	assert_string_equal(buffer_text(&text), "app (PID 7): 1 thread and 4 tasks\n"
						"\n"
						"Thread 7 \"app\": sleeping\n"
						"    wait\n"
						"\n"
						"Task \"main\\x1b\": parked\n"
						"    serve\\x1b\n"
						"\n"
						"3 tasks: parked\n"
						"  \"Task-9\", \"Task-10\" x2\n"
						"    wait\n");
}

TEST(a_thread_is_shown_without_a_stack_only_if_it_never_had_one)
{
	AUTO(buffer_deinit) struct buffer text = { 0 };
	AUTO(roster_deinit) struct roster roster;

	roster_init(&roster);
	add(&roster, FRAME_UNSAMPLED, 7, "late");
	add(&roster, FRAME_UNSAMPLED, 8, "never");
	add(&roster, "work", 7, "late");
	add(&roster, FRAME_UNSAMPLED, 8, "never");
	roster.sink.end(&roster.sink, NULL, NULL);
	roster_add_text(&text, &roster, false);
	assert_int_equal(roster.stackless_count, 1);
	assert_string_equal(buffer_text(&text), "app (PID 7): 2 threads\n"
						"\n"
						"Thread 7 \"late\": sleeping\n"
						"    work\n"
						"\n"
						"Thread 8 \"never\": sleeping\n"
						"    [unsampled]\n");
}
