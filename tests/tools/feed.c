/*
 * Feeds a made-up recording to outputs, as fast as they take it.
 *
 * Usage: feed [KEY=NUMBER]... OUTPUT...
 *
 * Each sample is one tick of one thread, and every fourth is asleep. The exit status is 1 if an
 * output failed. The last line on standard error is the number of samples at the last good flush.
 */
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/random.h"
#include "base/text.h"
#include "output/output.h"
#include "profile/tee.h"

enum {
	PERIOD_NS = 10 * NS_PER_MS,
	CALL_SITES = 5000,
	CATALOG_LIMIT_BYTES = 1 << 20,
};

struct plan {
	int64_t samples, depth, threads;
	int64_t stacks;	   /* How many distinct ones; 0 makes every one new. */
	int64_t repeats;   /* How often a new stack comes, once between each two flushes. */
	int64_t new_names; /* If 1, each stack has a leaf function of its own. */
	int64_t flush;	   /* After this many samples. */
	int64_t kill;	   /* SIGKILL itself after this many samples. */
};

struct feeder {
	struct plan plan;
	struct sink *sink;
	struct catalog catalog, leaves;
	const struct location *sites[CALL_SITES];
	frame_list frames;
	int64_t saved;
};

static bool parse_setting(struct plan *plan, const char *word)
{
	const struct {
		const char *key;
		int64_t *value;
	} settings[] = { { "samples=", &plan->samples },     { "depth=", &plan->depth },
			 { "threads=", &plan->threads },     { "stacks=", &plan->stacks },
			 { "new_names=", &plan->new_names }, { "flush=", &plan->flush },
			 { "kill=", &plan->kill },	     { "repeats=", &plan->repeats } };

	for (size_t i = 0; i < ARRAY_SIZE(settings); i++) {
		if (text_starts_with(word, settings[i].key)) {
			*settings[i].value = strtoll(word + strlen(settings[i].key), NULL, 10);
			return true;
		}
	}
	return false;
}

static void make_sites(struct feeder *feeder, const struct mapping *mapping)
{
	for (int i = 0; i < CALL_SITES; i++) {
		AUTO_FREE char *name = xasprintf("module%d::function%d", i % 37, i);
		struct function function = { .name = name, .file = "src/program.cc" };
		struct line line = { catalog_function(&feeder->catalog, &function), i + 1 };

		feeder->sites[i] =
			catalog_location(&feeder->catalog, mapping, 0x401000 + 64 * i, &line, 1);
	}
}

static void make_stack(struct feeder *feeder, uint64_t number)
{
	struct random random = { hash_u64(number) };

	feeder->frames.count = 0;
	if (feeder->plan.new_names) {
		AUTO_FREE char *name = xasprintf("generated_%" PRIu64, number);

		if (catalog_size_bytes(&feeder->leaves) > CATALOG_LIMIT_BYTES)
			catalog_deinit(&feeder->leaves);
		vec_push(&feeder->frames, catalog_named(&feeder->leaves, name, NULL));
	}
	while ((int64_t)feeder->frames.count < feeder->plan.depth)
		vec_push(&feeder->frames, feeder->sites[random_below(&random, CALL_SITES)]);
}

static int64_t stack_number(const struct plan *plan, int64_t sample)
{
	if (plan->repeats && plan->flush)
		return sample / (plan->flush * plan->repeats) * plan->flush + sample % plan->flush;
	return plan->stacks ? sample % plan->stacks : sample;
}

static bool feed_sample(struct feeder *feeder, int64_t number, struct error *err)
{
	const struct plan *plan = &feeder->plan;
	int64_t stack = stack_number(plan, number);
	bool asleep = stack % 4 == 3;
	int64_t values[] = { 1, asleep ? 0 : PERIOD_NS, PERIOD_NS };
	struct label labels[] = {
		{ LABEL_PID, .number = 100 },
		{ LABEL_TID, .number = 100 + number % plan->threads },
		{ LABEL_PROCESS_NAME, .text = "program" },
		{ LABEL_THREAD_NAME, .text = "worker" },
		{ LABEL_STATE, .text = asleep ? "sleeping" : "running" },
	};

	make_stack(feeder, stack);

	struct sample sample = { .frames = feeder->frames.items,
				 .depth = feeder->frames.count,
				 .values = values,
				 .labels = labels,
				 .label_count = ARRAY_SIZE(labels),
				 .time_ns = number / plan->threads * PERIOD_NS };

	return feeder->sink->sample(feeder->sink, &sample, err);
}

static bool feed_footer(struct feeder *feeder, int64_t samples, bool is_last, struct error *err)
{
	AUTO_FREE char *count = xasprintf("%" PRId64 " samples so far", samples);
	const char *comments[] = { count, "a note that comes and goes" };
	struct profile_footer footer = { .duration_ns = samples / feeder->plan.threads * PERIOD_NS,
					 .default_type = VALUE_CPU,
					 .comments = comments,
					 .comment_count = 1 + samples % 2 };

	if (!(is_last ? feeder->sink->end : feeder->sink->flush)(feeder->sink, &footer, err))
		return false;
	feeder->saved = samples;
	return true;
}

static bool feed(struct feeder *feeder, struct error *err)
{
	const struct plan *plan = &feeder->plan;
	struct mapping program = { 0x400000, 0x500000, .path = "/opt/program", .build_id = "ab12" };
	struct profile_header header = {
		.types = { { "samples", "count" },
			   { "cpu", "nanoseconds" },
			   { "wall", "nanoseconds" } },
		.type_count = RECORDED_VALUES,
		.period_type = { "cpu", "nanoseconds" },
		.period = PERIOD_NS,
		.start_unix_ns = 1700000000 * NS_PER_S,
		.title = "program --serve",
		.main_mapping = catalog_mapping(&feeder->catalog, &program),
	};

	make_sites(feeder, header.main_mapping);
	if (!feeder->sink->begin(feeder->sink, &header, err))
		return false;
	for (int64_t done = 1; done <= plan->samples; done++) {
		if (!feed_sample(feeder, done - 1, err) ||
		    (plan->flush && done % plan->flush == 0 &&
		     !feed_footer(feeder, done, false, err)))
			return false;
		if (done == plan->kill)
			raise(SIGKILL);
	}
	return feed_footer(feeder, plan->samples, true, err);
}

int main(int argc, char **argv)
{
	struct feeder feeder = { .plan = { .samples = 100, .depth = 3, .threads = 1 } };
	VEC(struct sink *) outputs = { 0 };
	struct error err;
	bool fine = true;

	signal(SIGPIPE, SIG_IGN);
	for (int i = 1; fine && i < argc; i++) {
		if (parse_setting(&feeder.plan, argv[i]))
			continue;
		vec_push(&outputs, output_open(argv[i], NULL, NULL, &err));
		fine = vec_last(&outputs);
	}
	feeder.sink = tee_create(outputs.items, outputs.count);
	fine = fine && output_check_distinct(outputs.items, outputs.count, &err) &&
	       feed(&feeder, &err);
	if (!fine)
		fprintf(stderr, "%s\n", err.text);
	fprintf(stderr, "%" PRId64 "\n", feeder.saved);
	vec_each(output, &outputs)
		sink_destroy(*output);
	return !fine;
}
