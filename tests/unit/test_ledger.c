#include <stdio.h>

#include "base/clock.h"
#include "base/random.h"
#include "cli/recording/ledger.h"
#include "tests/unit/unit.h"

#define TICK_NS (10 * NS_PER_MS)

enum {
	OLD = 1,
	OTHER = 2,
	FIRST_NEWBORN = 100
};

/* One process, whose stacks are one frame each. */
struct bench {
	struct ledger *ledger;
	struct catalog catalog;
	struct map totals[RECORDED_VALUES]; /* By the hash of the frame's name. */
};

static void count_sample(void *context, const struct sample *sample)
{
	struct bench *bench = context;
	uint64_t key = hash_text(location_name(sample->frames[0]));

	for (int i = 0; i < RECORDED_VALUES; i++) {
		assert_true(sample->values[i] >= 0);
		map_put(&bench->totals[i], key,
			map_get(&bench->totals[i], key) + sample->values[i]);
	}
}

static void bench_deinit(struct bench *bench)
{
	ledger_destroy(bench->ledger);
	catalog_deinit(&bench->catalog);
	for (int i = 0; i < RECORDED_VALUES; i++)
		map_deinit(&bench->totals[i]);
}

#define BENCH(name)                                   \
	AUTO(bench_deinit) struct bench name = { 0 }; \
	(name).ledger = ledger_create((struct ledger_outlet){ count_sample, &(name) })

static int64_t total(struct bench *bench, enum recorded_value value, const char *name)
{
	return (int64_t)map_get(&bench->totals[value], hash_text(name));
}

static struct sighting sighting_of(enum sighting_kind kind, int64_t tick, int thread,
				   int64_t cpu_ns)
{
	return (struct sighting){
		.kind = kind,
		.moment = { tick, NS_PER_S + tick * TICK_NS },
		.owner = "process",
		.thread_serial = thread,
		.tid = thread,
		.cpu_ns = cpu_ns,
		.newborn = thread >= FIRST_NEWBORN,
		.has_clock = true,
	};
}

static void tell(struct bench *bench, enum sighting_kind kind, int64_t tick, int thread,
		 int64_t cpu_ns)
{
	struct sighting sighting = sighting_of(kind, tick, thread, cpu_ns);

	sighting.stats = &(struct tracer_stats){ 0 };
	ledger_add(bench->ledger, 1, &sighting, NULL, NULL);
}

static void see(struct bench *bench, int64_t tick, int thread, int64_t cpu_ns,
		enum thread_state state, const char *name)
{
	struct sighting sighting = sighting_of(SIGHTING_THREAD, tick, thread, cpu_ns);
	const struct location *frame = catalog_named(&bench->catalog, name, NULL);

	sighting.status.state = state;
	sighting.asleep = state == STATE_SLEEPING;
	ledger_add(bench->ledger, 1, &sighting, &(frame_list){ &frame, 1, 1 },
		   &(struct raw_stack){ 0 });
}

TEST(a_sleeper_counts_for_every_tick_until_its_end)
{
	BENCH(bench);

	see(&bench, 0, OLD, 0, STATE_SLEEPING, "sleep");
	tell(&bench, SIGHTING_CHECKPOINT, 80, 0, 0);
	assert_int_equal(total(&bench, VALUE_SAMPLES, "sleep"), 80);
	tell(&bench, SIGHTING_THREAD_END, 100, OLD, 0);
	tell(&bench, SIGHTING_PROCESS_END, 150, 0, 0);
	assert_int_equal(total(&bench, VALUE_SAMPLES, "sleep"), 100);
	assert_int_equal(total(&bench, VALUE_WALL, "sleep"), NS_PER_S);
}

/* Bursts of 0.3 ms between sleeps of 0.7 ms, then one of 13 ms: 29.3% of the CPU time is short. */
TEST(short_bursts_between_sleeps_get_their_share)
{
	enum {
		TICKS = 20000,
		SHORT_US = 18000,
		CYCLE_US = 31000
	};
	const int64_t cpu_per_tick_ns = TICK_NS * (5400 + 13000) / CYCLE_US;
	struct random random = { 3 };
	BENCH(bench);

	for (int64_t tick = 0; tick < TICKS; tick++) {
		uint64_t phase_us = random_below(&random, CYCLE_US);
		bool sleeps = phase_us < SHORT_US && phase_us % 1000 >= 300;

		see(&bench, tick, OLD, tick * cpu_per_tick_ns,
		    sleeps ? STATE_SLEEPING : STATE_RUNNING,
		    sleeps		  ? "sleep"
		    : phase_us < SHORT_US ? "short"
					  : "long");
		if (tick % 80 == 79)
			tell(&bench, SIGHTING_CHECKPOINT, tick, 0, 0);
	}
	tell(&bench, SIGHTING_THREAD_END, TICKS, OLD, TICKS * cpu_per_tick_ns);
	tell(&bench, SIGHTING_PROCESS_END, TICKS, 0, 0);

	int64_t short_ns = total(&bench, VALUE_CPU, "short");

	assert_int_equal(short_ns + total(&bench, VALUE_CPU, "long"), TICKS * cpu_per_tick_ns);
	assert_in_range(short_ns * 1000 / (TICKS * cpu_per_tick_ns), 280, 306);
}

TEST(cpu_time_of_a_thread_never_seen_running_is_unsampled)
{
	BENCH(bench);

	see(&bench, 0, OLD, 0, STATE_SLEEPING, "sleep");
	see(&bench, 0, OTHER, 0, STATE_RUNNING, "work");
	tell(&bench, SIGHTING_THREAD_END, 10, OLD, 700);
	tell(&bench, SIGHTING_THREAD_END, 10, OTHER, 5000);
	tell(&bench, SIGHTING_PROCESS_END, 10, 0, 30);
	assert_int_equal(total(&bench, VALUE_CPU, FRAME_UNSAMPLED), 730);
	assert_int_equal(total(&bench, VALUE_CPU, "work"), 5000);
	assert_int_equal(total(&bench, VALUE_CPU, "sleep"), 0);
}

TEST(what_unseen_threads_used_is_spread_over_the_brief_ones_that_were_seen)
{
	BENCH(bench);

	see(&bench, 0, OLD, 0, STATE_RUNNING, "old");
	for (int i = 0; i < 4; i++) {
		see(&bench, i, FIRST_NEWBORN + i, 100, STATE_RUNNING, i ? "often" : "seldom");
		tell(&bench, SIGHTING_THREAD_END, i + 1, FIRST_NEWBORN + i, 100);
	}
	tell(&bench, SIGHTING_THREAD_END, 4, OLD, 9000);
	tell(&bench, SIGHTING_PROCESS_END, 4, 0, 3600);
	assert_int_equal(total(&bench, VALUE_CPU, "seldom"), 1000);
	assert_int_equal(total(&bench, VALUE_CPU, "often"), 3000);
	assert_int_equal(total(&bench, VALUE_CPU, "old"), 9000);
}

TEST(a_stop_that_comes_late_gets_the_time_since_it_was_asked_for)
{
	BENCH(bench);

	see(&bench, 0, OLD, 0, STATE_RUNNING, "before");
	tell(&bench, SIGHTING_THREAD_AWAITED, 1, OLD, TICK_NS);
	tell(&bench, SIGHTING_CHECKPOINT, 80, 0, 0);
	see(&bench, 1, OLD, 100 * TICK_NS, STATE_RUNNING, "long call");
	tell(&bench, SIGHTING_THREAD_END, 100, OLD, 100 * TICK_NS);
	tell(&bench, SIGHTING_PROCESS_END, 100, 0, 0);
	assert_int_equal(total(&bench, VALUE_WALL, "long call"), 99 * TICK_NS);
	assert_int_equal(total(&bench, VALUE_CPU, "long call"), 99 * TICK_NS);
}

TEST(a_sleepers_stack_outlives_the_frames_that_are_forgotten)
{
	char name[2000];
	BENCH(bench);

	see(&bench, 0, OLD, 0, STATE_SLEEPING, "sleep");
	for (int tick = 0; tick < 12000; tick++) {
		snprintf(name, sizeof(name), "%1900d", tick);
		see(&bench, tick, OTHER, 0, STATE_RUNNING, name);
		if (tick % 100 == 0)
			tell(&bench, SIGHTING_CHECKPOINT, tick, 0, 0);
	}
	tell(&bench, SIGHTING_CHECKPOINT, 12000, 0, 0);
	assert_int_equal(total(&bench, VALUE_SAMPLES, "sleep"), 12000);
	assert_int_equal(total(&bench, VALUE_SAMPLES, name), 1);
}
