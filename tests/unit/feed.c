#include "tests/unit/feed.h"

#include "tests/unit/unit.h"

const struct profile_header feed_header = {
	.types = { { "samples", "count" }, { "cpu", "nanoseconds" }, { "wall", "nanoseconds" } },
	.type_count = RECORDED_VALUES,
	.period_type = { "cpu", "nanoseconds" },
	.period = 10,
	.title = "fed",
};

/* Cuts the last part off `*text`, which becomes NULL when that was all. */
static char *take_last(char **text, char separator)
{
	char *mark = strrchr(*text, separator);

	if (!mark)
		return TAKE(*text);
	*mark = 0;
	return mark + 1;
}

static const struct location *location_from(struct catalog *catalog, char *names)
{
	struct line lines[8];
	size_t count = 0;

	while (names) {
		struct function function = { .name = take_last(&names, '+') };

		lines[count++] = (struct line){ catalog_function(catalog, &function), 0 };
	}
	return catalog_location(catalog, NULL, 0, lines, count);
}

struct sample feed_sample(struct feed *feed, const char *stack, int64_t cpu_ns, int64_t tid)
{
	AUTO_FREE char *copy = xstrdup(stack);

	feed->frames.count = 0;
	for (char *rest = copy; rest;)
		vec_push(&feed->frames, location_from(&feed->catalog, take_last(&rest, ';')));
	feed->values[VALUE_SAMPLES] = 1;
	feed->values[VALUE_CPU] = cpu_ns;
	feed->values[VALUE_WALL] = (int64_t)(2 * (uint64_t)cpu_ns);
	feed->labels[0] = (struct label){ .key = LABEL_TID, .number = tid };
	feed->labels[1] = (struct label){ .key = LABEL_THREAD_NAME, .text = "worker" };
	return (struct sample){ .frames = feed->frames.items,
				.depth = feed->frames.count,
				.values = feed->values,
				.labels = feed->labels,
				.label_count = tid ? ARRAY_SIZE(feed->labels) : 0,
				.time_ns = SAMPLE_NO_TIME };
}

void feed_sink(struct feed *feed, struct sink *sink, const char *stack, int64_t cpu_ns, int64_t tid)
{
	struct sample sample = feed_sample(feed, stack, cpu_ns, tid);
	struct error err;

	assert_true(sink->sample(sink, &sample, &err));
}

void feed_deinit(struct feed *feed)
{
	catalog_deinit(&feed->catalog);
	vec_deinit(&feed->frames);
}
