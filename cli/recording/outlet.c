#include "cli/recording/outlet.h"

#include "base/proc.h"
#include "output/hotspots.h"
#include "unwind/namer.h"

enum {
	LONGEST_TITLE = 400,
	HOTSPOTS_BYTES = 4 << 20,
	ENDLESS_HOTSPOTS_BYTES = 512 << 10, /* Soon reached, so that memory stays level for days. */
};

void outlet_init(struct outlet *outlet, struct sink *sink, int64_t period_ns, const char *value,
		 bool has_windows, struct notes *notes)
{
	*outlet = (struct outlet){ .sink = sink, .notes = notes, .value = value };
	outlet->hotspots = hotspots_create(has_windows ? ENDLESS_HOTSPOTS_BYTES : HOTSPOTS_BYTES);
	outlet->header = (struct profile_header){
		.types = { [VALUE_SAMPLES] = { "samples", "count" },
			   [VALUE_CPU] = { "cpu", "nanoseconds" },
			   [VALUE_WALL] = { "wall", "nanoseconds" } },
		.type_count = RECORDED_VALUES,
		.period_type = { "cpu", "nanoseconds" },
		.period = period_ns,
	};
}

void outlet_deinit(struct outlet *outlet)
{
	sink_destroy(outlet->hotspots);
	catalog_deinit(&outlet->catalog);
}

void outlet_offer_title(struct outlet *outlet, pid_t pid)
{
	size_t size = 0;

	if (outlet->header.title)
		return;

	AUTO_FREE char *words = proc_read(proc_live_thread(pid), "cmdline", &size);

	size = MIN(size, LONGEST_TITLE);
	while (size && !words[size - 1])
		size--;
	for (size_t i = 0; i < size; i++)
		words[i] = words[i] ?: ' ';

	AUTO_FREE char *title = size ? xstrndup(words, size) : xasprintf("process %d", pid);

	outlet->header.title = catalog_text(&outlet->catalog, title);
}

void outlet_set_main_mapping(struct outlet *outlet, const struct mapping *mapping)
{
	if (mapping)
		outlet->header.main_mapping = catalog_mapping(&outlet->catalog, mapping);
}

void outlet_sample(void *context, const struct sample *sample)
{
	struct outlet *outlet = context;
	struct sink *sink = outlet->sink;
	struct sample in_window = *sample;

	if (!outlet->has_hotspots)
		outlet->hotspots->begin(outlet->hotspots, &outlet->header, &outlet->error);
	outlet->has_hotspots = true;
	outlet->hotspots->sample(outlet->hotspots, sample, &outlet->error);
	if (!outlet->begun && !outlet->failed) {
		struct profile_header header = outlet->header;

		header.start_unix_ns += outlet->before.duration_ns;
		outlet->failed = !sink->begin(sink, &header, &outlet->error);
		outlet->begun = true;
	}
	/* A stop that was asked for in the last window can bring a little of its time along. */
	if (sample->time_ns != SAMPLE_NO_TIME)
		in_window.time_ns = MAX(sample->time_ns - outlet->before.duration_ns, 0);
	if (!outlet->failed)
		outlet->failed = !sink->sample(sink, &in_window, &outlet->error);
}

enum recorded_value outlet_default_value(const char *value, const struct totals *totals)
{
	if (value)
		return strcasecmp(value, "wall") == 0 ? VALUE_WALL : VALUE_CPU;
	return totals_are_idle(totals) ? VALUE_WALL : VALUE_CPU;
}

static void add_comments(struct notes *notes, struct catalog *strings, const char **comments,
			 size_t *count)
{
	const char *text;

	for (size_t i = 0; (text = notes_get(notes, i)); i++)
		comments[(*count)++] = catalog_text(strings, text);
}

static void send_footer(struct outlet *outlet, const struct totals *overall,
			bool (*send)(struct sink *, const struct profile_footer *, struct error *))
{
	AUTO(catalog_deinit) struct catalog strings = { 0 };
	struct totals window = totals_since(overall, &outlet->before), *totals = &window;
	struct notes *losses = notes_create();
	const char *comments[2 * NOTES_MAX];
	struct profile_footer footer = {
		.duration_ns = totals->duration_ns,
		.default_type = outlet_default_value(outlet->value, totals),
		.comments = comments,
	};

	if (!outlet->value && totals_are_idle(totals))
		notes_add(
			losses,
			"the target was idle (under 1%% of a core), so the profile opens on wall time");
	totals_describe_losses(totals, losses);
	namer_describe_unnamed(outlet->namer, losses);
	add_comments(losses, &strings, comments, &footer.comment_count);
	add_comments(outlet->notes, &strings, comments, &footer.comment_count);
	notes_destroy(losses);
	outlet->failed = !send(outlet->sink, &footer, &outlet->error);
}

void outlet_flush(struct outlet *outlet, const struct totals *totals)
{
	if (outlet->begun && !outlet->failed && outlet->sink->flush &&
	    totals_samples_with_stack(totals))
		send_footer(outlet, totals, outlet->sink->flush);
}

void outlet_end_window(struct outlet *outlet, const struct totals *totals)
{
	if (outlet->begun && !outlet->failed)
		send_footer(outlet, totals, outlet->sink->end);
	outlet->begun = false;
	outlet->before = *totals;
}

static void fail_for_lack_of_samples(struct outlet *outlet, const struct totals *totals)
{
	struct notes *losses = notes_create();

	totals_describe_losses(totals, losses);
	outlet->failed = true;
	error_set(&outlet->error, "no sample could be taken: %s",
		  totals->samples ? notes_get(losses, 0)
				  : "the target ended before the first look at it");
	notes_destroy(losses);
}

void outlet_end(struct outlet *outlet, const struct totals *totals)
{
	if (outlet->failed)
		return;
	if (totals_samples_with_stack(totals))
		outlet_end_window(outlet, totals);
	else
		fail_for_lack_of_samples(outlet, totals);
}
