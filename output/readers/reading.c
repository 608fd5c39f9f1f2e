#include "output/readers/reading.h"

#include <math.h>

#include "base/text.h"

bool reading_reach_end(struct reading *reading, struct error *err)
{
	reading->is_cut |= reading->source->is_cut;
	if (reading->source->failed)
		*err = reading->source->error;
	return !reading->source->failed;
}

bool reading_begin(struct reading *reading, const struct profile_header *header, struct error *err)
{
	reading->sink_failed = !reading->sink->begin(reading->sink, header, err);
	return !reading->sink_failed;
}

bool reading_sample(struct reading *reading, const struct sample *sample, struct error *err)
{
	reading->samples++;
	reading->sink_failed = !reading->sink->sample(reading->sink, sample, err);
	return !reading->sink_failed;
}

bool reading_end(struct reading *reading, const struct profile_footer *footer, struct error *err)
{
	if (reading->is_cut && !reading->samples)
		return error_set(err, READ_CUT_TOO_EARLY);
	if (reading->is_cut)
		reading_warn(reading, "it is cut short; only what comes before the cut was read");
	reading->sink_failed = !reading->sink->end(reading->sink, footer, err);
	return !reading->sink_failed;
}

void reading_warn(struct reading *reading, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	AUTO_FREE char *text = xvasprintf(format, args);
	va_end(args);
	notes_add(reading->notes, "%s: %s", reading->name, text);
}

bool reading_check_depth(uint64_t depth, struct error *err)
{
	return depth <= READ_DEPTH_MAX ||
	       error_set(err, "a stack is deeper than the limit of %d frames", READ_DEPTH_MAX);
}

bool reading_check_name(size_t size, struct error *err)
{
	return size <= READ_NAME_MAX_BYTES ||
	       error_set(err, "a name is longer than the limit of %d MiB",
			 READ_NAME_MAX_BYTES >> 20);
}

bool reading_check_memory(const struct reading *reading, size_t table_bytes, struct error *err)
{
	return catalog_size_bytes(&reading->catalog) + table_bytes <= READ_TABLES_MAX_BYTES ||
	       error_set(err, "its distinct stacks and names take more than the limit of %d GiB",
			 READ_TABLES_MAX_BYTES >> 30);
}

const char *reading_text(struct reading *reading, const void *bytes, size_t size)
{
	AUTO(buffer_deinit) struct buffer text = { 0 };

	text_add_repaired(&text, bytes, size);
	return catalog_text(&reading->catalog, buffer_text(&text));
}

const struct location *reading_unnamed(struct reading *reading, const struct mapping *mapping,
				       uint64_t address)
{
	struct line line = { catalog_function(&reading->catalog, &(struct function){ 0 }), 0 };

	return catalog_location(&reading->catalog, mapping, address, &line, 1);
}

int64_t reading_round(long double value)
{
	if (fabsl(value) < 9e18L)
		return llroundl(value);
	return value < 0 ? -INT64_MAX : INT64_MAX;
}
