#include "output/views/comparison.h"

#include "profile/amount.h"

const char *scaling_name(enum scaling scaling)
{
	static const char *const names[] = { [SCALING_AUTO] = "auto",
					     [SCALING_DURATION] = "duration",
					     [SCALING_TOTAL] = "total",
					     [SCALING_NONE] = "none" };

	return names[scaling];
}

const struct value_type *comparison_type(const struct comparison *comparison, size_t column)
{
	return &comparison->tallies[AFTER]->header.types[comparison->columns[column].types[AFTER]];
}

/* At twice the rate, the same work gives twice the samples. */
static double rate_scale(const struct comparison *comparison, size_t column)
{
	const struct profile_header *before = &comparison->tallies[BEFORE]->header;
	const struct profile_header *after = &comparison->tallies[AFTER]->header;

	if (strcmp(comparison_type(comparison, column)->name, "samples") != 0 ||
	    !value_types_equal(&before->period_type, &after->period_type) || before->period <= 0 ||
	    after->period <= 0)
		return 1;
	return amount_share(before->period, after->period);
}

static double scale_of(const struct comparison *comparison, size_t column)
{
	const struct tally *before = comparison->tallies[BEFORE],
			   *after = comparison->tallies[AFTER];
	const size_t *types = comparison->columns[column].types;

	if (comparison->scaling == SCALING_DURATION)
		return amount_share(after->footer.duration_ns, before->footer.duration_ns) *
		       rate_scale(comparison, column);
	if (comparison->scaling == SCALING_TOTAL && before->totals[types[BEFORE]] > 0 &&
	    after->totals[types[AFTER]] > 0)
		return amount_share(after->totals[types[AFTER]], before->totals[types[BEFORE]]);
	return 1;
}

static bool settle_scaling(struct comparison *comparison, struct error *err)
{
	for (enum side side = BEFORE; side < SIDES; side++) {
		if (comparison->tallies[side]->footer.duration_ns > 0)
			continue;
		if (comparison->scaling == SCALING_DURATION)
			return error_set(err,
					 "%s does not say how long it lasted. Use --scale total or "
					 "--scale none",
					 comparison->names[side]);
		if (comparison->scaling == SCALING_AUTO)
			comparison->scaling = SCALING_TOTAL;
	}
	if (comparison->scaling == SCALING_AUTO)
		comparison->scaling = SCALING_DURATION;
	return true;
}

static void share_column(struct comparison *comparison, size_t after_type)
{
	const struct profile_header *before = &comparison->tallies[BEFORE]->header;
	const struct value_type *wanted = &comparison->tallies[AFTER]->header.types[after_type];

	for (size_t type = 0; type < before->type_count; type++) {
		if (!value_types_equal(&before->types[type], wanted))
			continue;

		size_t column = comparison->column_count++;

		comparison->columns[column] =
			(struct shared_column){ .types = { type, after_type } };
		comparison->columns[column].scale = scale_of(comparison, column);
		return;
	}
}

static bool refuse_columns(const struct comparison *comparison, struct error *err)
{
	AUTO(buffer_deinit) struct buffer text = { 0 };

	for (enum side side = BEFORE; side < SIDES; side++) {
		const struct profile_header *header = &comparison->tallies[side]->header;

		buffer_printf(&text, "%s%s has", side == AFTER ? "; " : "",
			      comparison->names[side]);
		for (size_t i = 0; i < header->type_count; i++)
			buffer_printf(&text, "%s %s/%s", i ? "," : "", header->types[i].name,
				      header->types[i].unit);
	}
	return error_set(err, "the profiles do not share a value to compare: %s",
			 buffer_text(&text));
}

static bool is_default(const struct comparison *comparison, size_t column, enum side side)
{
	return comparison->columns[column].types[side] ==
	       comparison->tallies[side]->footer.default_type;
}

bool comparison_has_default(const struct comparison *comparison, enum side side)
{
	for (size_t column = 0; column < comparison->column_count; column++) {
		if (is_default(comparison, column, side))
			return true;
	}
	return false;
}

bool comparison_prepare(struct comparison *comparison, struct error *err)
{
	const struct tally *after = comparison->tallies[AFTER];

	if (!settle_scaling(comparison, err))
		return false;
	for (size_t type = 0; type < after->header.type_count; type++)
		share_column(comparison, type);
	for (size_t column = 0; column < comparison->column_count; column++) {
		comparison->shown = column;
		if (is_default(comparison, column, AFTER) ||
		    (is_default(comparison, column, BEFORE) && !after->footer.default_was_chosen))
			return true;
	}
	return (comparison->column_count && !after->footer.default_was_chosen) ||
	       refuse_columns(comparison, err);
}

void comparison_add_scaling(struct buffer *out, const struct comparison *comparison, size_t column)
{
	double scale = comparison->columns[column].scale;

	if (comparison->scaling == SCALING_NONE)
		buffer_add_text(out, "Values are compared as they are.");
	else if (comparison->scaling == SCALING_TOTAL)
		buffer_printf(out,
			      "Values before are multiplied by %.4g to give equal totals, so this "
			      "compares shares.",
			      scale);
	else
		buffer_printf(out,
			      "Values before are multiplied by %.4g to give equal durations%s.",
			      scale, rate_scale(comparison, column) == 1 ? "" : " and rates");
}
