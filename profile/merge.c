#include "profile/merge.h"

#include "base/buffer.h"
#include "profile/copies.h"
#include "profile/merge_notes.h"

struct merge {
	struct sink sink;
	struct sink *next;
	const char *value_name, *name, *first_name;
	struct header_copy first;
	size_t profiles;
	size_t columns[VALUES_MAX]; /* Where the current profile has each of the first one's. */
	uint64_t totals[VALUES_MAX];
	struct profile_footer footer;
	struct merge_notes notes;
};

static struct merge *merge_of(struct sink *sink)
{
	return CONTAINER_OF(sink, struct merge, sink);
}

static char *list_types(const struct profile_header *header, bool with_units)
{
	struct buffer list = { 0 };

	for (size_t i = 0; i < header->type_count; i++)
		buffer_printf(&list, "%s%s%s%s", i ? ", " : "", header->types[i].name,
			      with_units ? "/" : "", with_units ? header->types[i].unit : "");
	return buffer_take(&list);
}

static bool choose_value(struct merge *merge, const struct profile_header *header,
			 struct error *err)
{
	for (size_t i = 0; i < header->type_count; i++) {
		if (strcasecmp(header->types[i].name, merge->value_name) == 0) {
			merge->footer.default_type = i;
			merge->footer.default_was_chosen = true;
			return true;
		}
	}

	AUTO_FREE char *names = list_types(header, false);

	return error_set(err, "%s has no sample type '%s'. With --value, choose one of %s",
			 merge->name, merge->value_name, names);
}

/* The columns may come in any order. */
static bool match_columns(struct merge *merge, const struct profile_header *header)
{
	const struct profile_header *first = &merge->first.header;
	bool taken[VALUES_MAX] = { 0 };

	if (header->type_count != first->type_count)
		return false;
	for (size_t i = 0; i < first->type_count; i++) {
		size_t j = 0;

		while (taken[j] || !value_types_equal(&first->types[i], &header->types[j])) {
			if (++j == header->type_count)
				return false;
		}
		taken[j] = true;
		merge->columns[i] = j;
	}
	return true;
}

static bool check_mergeable(struct merge *merge, const struct profile_header *header,
			    struct error *err)
{
	const struct profile_header *first = &merge->first.header;
	const struct value_type *a = &first->period_type, *b = &header->period_type;

	if (!match_columns(merge, header)) {
		AUTO_FREE char *ours = list_types(first, true), *theirs = list_types(header, true);

		return error_set(err,
				 "cannot merge %s, which measures %s, with %s, which measures %s. "
				 "Converting each to folded stacks first leaves one count in both",
				 merge->first_name, ours, merge->name, theirs);
	}
	if (*a->name && *b->name && !value_types_equal(a, b))
		return error_set(err,
				 "cannot merge %s, whose period is in %s/%s, with %s, whose period "
				 "is in %s/%s",
				 merge->first_name, a->name, a->unit, merge->name, b->name,
				 b->unit);
	if (first->period && header->period && first->period != header->period)
		merge_add_comment(&merge->sink, "the merged profiles were sampled at different "
						"rates: their times add up, their counts do not");
	return true;
}

static bool merge_begin(struct sink *sink, const struct profile_header *header, struct error *err)
{
	struct merge *merge = merge_of(sink);

	if (merge->profiles++) {
		AUTO_FREE char *comment = xasprintf("merged with: %s", header->title);

		if (*header->title && strcmp(header->title, merge->first.header.title) != 0)
			merge_add_comment(sink, comment);
		return check_mergeable(merge, header, err);
	}
	header_copy_set(&merge->first, header);
	merge->first_name = merge->name;
	for (size_t i = 0; i < header->type_count; i++)
		merge->columns[i] = i;
	return (!merge->value_name || choose_value(merge, header, err)) &&
	       merge->next->begin(merge->next, header, err);
}

static int64_t later_by(int64_t time_ns, int64_t delay_ns)
{
	return MIN((uint64_t)time_ns + (uint64_t)delay_ns, MERGE_TOTAL_MAX);
}

static bool merge_sample(struct sink *sink, const struct sample *sample, struct error *err)
{
	struct merge *merge = merge_of(sink);
	struct sample merged = *sample;
	int64_t values[VALUES_MAX];

	for (size_t i = 0; i < merge->first.header.type_count; i++) {
		values[i] = sample->values[merge->columns[i]];
		merge->totals[i] += values[i] < 0 ? -(uint64_t)values[i] : (uint64_t)values[i];
		if (merge->totals[i] > MERGE_TOTAL_MAX)
			return error_set(err, "cannot read %s: its '%s' values add up to over 2^62",
					 merge->name, merge->first.header.types[i].name);
	}
	merged.values = values;
	if (sample->time_ns != SAMPLE_NO_TIME)
		merged.time_ns = later_by(sample->time_ns, merge->footer.duration_ns);
	return merge->next->sample(merge->next, &merged, err);
}

/* The earliest column wins, so that one idle window does not open a busy night on wall time. */
static void offer_default(struct merge *merge, size_t column)
{
	size_t end =
		merge->profiles == 1 ? merge->first.header.type_count : merge->footer.default_type;

	for (size_t i = 0; i < end; i++) {
		if (merge->columns[i] == column)
			merge->footer.default_type = i;
	}
}

static bool merge_end(struct sink *sink, const struct profile_footer *footer, struct error *err)
{
	struct merge *merge = merge_of(sink);

	(void)err;
	if (!merge->value_name)
		offer_default(merge, footer->default_type);
	merge->footer.duration_ns = later_by(merge->footer.duration_ns, footer->duration_ns);
	for (size_t i = 0; i < footer->comment_count; i++)
		merge_notes_add(&merge->notes, footer->comments[i], merge->profiles);
	return true;
}

static void merge_destroy(struct sink *sink)
{
	struct merge *merge = merge_of(sink);

	header_copy_deinit(&merge->first);
	merge_notes_deinit(&merge->notes);
	free(merge);
}

struct sink *merge_create(struct sink *next, const char *value_name)
{
	struct merge *merge = xcalloc(1, sizeof(*merge));

	merge->sink = (struct sink){ merge_begin, merge_sample, NULL, merge_end, merge_destroy };
	merge->next = next;
	merge->value_name = value_name;
	merge->name = "the profile";
	return &merge->sink;
}

void merge_set_name(struct sink *merge, const char *name)
{
	merge_of(merge)->name = name;
}

void merge_add_comment(struct sink *sink, const char *comment)
{
	merge_notes_add(&merge_of(sink)->notes, comment, 0);
}

bool merge_finish(struct sink *sink, struct error *err)
{
	struct merge *merge = merge_of(sink);

	merge_notes_finish(&merge->notes, merge->profiles);
	merge->footer.comments = merge->notes.texts.items;
	merge->footer.comment_count = merge->notes.texts.count;
	return merge->next->end(merge->next, &merge->footer, err);
}
