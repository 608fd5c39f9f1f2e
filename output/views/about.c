#include "output/views/about.h"

#include <inttypes.h>

#include "base/clock.h"
#include "output/views/wording.h"

void about_add_amount(struct buffer *out, int64_t amount, const struct value_type *type)
{
	buffer_printf(out, "%s ", wording_amount(amount, type->unit).text);
	if (wording_has_unit(type->unit)) {
		buffer_add_text(out, "of ");
	} else if (*type->unit && strcmp(type->unit, "count") != 0) {
		text_add_printable(out, type->unit);
		buffer_add_text(out, " of ");
	}
	text_add_printable(out, wording_type(type));
}

void about_add_extent(struct buffer *out, const struct tally *tally, size_t type)
{
	time_t start = tally->header.start_unix_ns / NS_PER_S;
	struct tm parts;
	char date[64];

	about_add_amount(out, tally->totals[type], &tally->header.types[type]);
	if (tally->footer.duration_ns > 0)
		buffer_printf(out, " in %s", text_duration(tally->footer.duration_ns).text);
	if (start > 0 && gmtime_r(&start, &parts) && strftime(date, sizeof(date), "%F %T", &parts))
		buffer_printf(out, ", from %s UTC", date);
}

void about_add_comments(struct buffer *out, const struct tally *tally, const char *prefix)
{
	for (size_t i = 0; i < tally->footer.comment_count; i++) {
		buffer_add_text(out, prefix);
		text_add_printable(out, tally->footer.comments[i]);
		buffer_add_byte(out, '\n');
	}
}

void about_add_no_data(struct buffer *out, const struct tally *tally, size_t type)
{
	buffer_add_text(out, "No data collected: ");
	/* From the last, as wall time says more than a count of samples. */
	for (size_t other = tally->header.type_count; other--;) {
		if (other == type || !tally->totals[other])
			continue;
		buffer_add_text(out, "the profile has no ");
		text_add_printable(out, wording_type(&tally->header.types[type]));
		buffer_add_text(out, ", but ");
		about_add_amount(out, tally->totals[other], &tally->header.types[other]);
		buffer_add_text(out, ". See that with --value ");
		text_add_printable(out, tally->header.types[other].name);
		return;
	}
	buffer_add_text(out, "the profile has no samples");
}

void json_add_member(struct buffer *out, const char *key, const char *text)
{
	buffer_printf(out, "\"%s\":", key);
	text_add_json(out, text);
}

void json_add_next_member(struct buffer *out, const char *key, const char *text)
{
	buffer_add_byte(out, ',');
	json_add_member(out, key, text);
}

void about_add_json(struct buffer *out, const struct tally *tally)
{
	json_add_member(out, "title", tally->header.title);
	buffer_printf(out,
		      ",\"start_unix_ns\":%" PRId64 ",\"duration_ns\":%" PRId64 ",\"comments\":[",
		      tally->header.start_unix_ns, tally->footer.duration_ns);
	for (size_t i = 0; i < tally->footer.comment_count; i++) {
		buffer_add_text(out, i ? "," : "");
		text_add_json(out, tally->footer.comments[i]);
	}
	buffer_add_byte(out, ']');
}

void about_add_type_json(struct buffer *out, const struct value_type *type)
{
	json_add_member(out, "name", type->name);
	json_add_next_member(out, "unit", type->unit);
}
