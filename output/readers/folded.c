/* Folded stacks: on each line the frames from root to leaf, joined by ';', and a count. */
#include <inttypes.h>

#include "base/text.h"
#include "output/readers/reading.h"

#define BLANKS " \t\f\v"
#define DIGITS "0123456789"

enum {
	STRAYS_BEFORE_GIVING_UP = 1000
};

struct folded_reader {
	struct reading *reading;
	struct map locations; /* By the hash of the name's bytes. */
	frame_list frames;
	uint64_t line_number, strays, first_stray, lines_with_two_counts;
	long double fraction; /* What rounding has left over so far. */
	bool has_fractions;
};

bool folded_recognises(struct cursor head)
{
	return !memchr(head.next, 0, cursor_left(&head));
}

static bool is_blank(char c)
{
	return c && strchr(BLANKS, c);
}

static size_t without_end_blanks(const char *text, size_t size)
{
	while (size && is_blank(text[size - 1]))
		size--;
	return size;
}

/* Where the number starts that ends the text and follows a blank; 0 if there is none. */
static size_t find_count(const char *text, size_t size)
{
	size_t start = size, digits = 0, points = 0;

	for (; start && text[start - 1] && strchr(DIGITS ".", text[start - 1]); start--)
		*(text[start - 1] == '.' ? &points : &digits) += 1;
	return digits && points <= 1 && start && is_blank(text[start - 1]) ? start : 0;
}

/* A root frame may be called "#init" or "//anon", so the mark alone is not enough. */
static bool is_comment(const char *text, bool has_count)
{
	size_t mark = text_starts_with(text, "//") ? 2 : strspn(text, "#");

	return mark && (!has_count || is_blank(text[mark]));
}

static const struct location *location_named(struct folded_reader *reader, const char *name,
					     size_t size)
{
	uint64_t key = hash_bytes(name, size);
	const struct location *location = map_get_pointer(&reader->locations, key);

	if (location)
		return location;
	name = size ? reading_text(reader->reading, name, size) : "[unknown]";
	location = catalog_named(&reader->reading->catalog, name,
				 text_ends_with(name, "_[k]") ? MAPPING_KERNEL : NULL);
	map_put_pointer(&reader->locations, key, location);
	return location;
}

static bool split_frames(struct folded_reader *reader, const char *text, size_t size,
			 struct error *err)
{
	reader->frames.count = 0;
	if (size && text[size - 1] == ';') /* Some tools end every frame with it. */
		size--;
	for (const char *end = text + size;;) {
		const char *separator = memrchr(text, ';', end - text);
		const char *name = separator ? separator + 1 : text;

		if (!reading_check_name(end - name, err) ||
		    !reading_check_depth(reader->frames.count + 1, err))
			return false;
		vec_push(&reader->frames, location_named(reader, name, end - name));
		if (!separator)
			return reading_check_memory(reader->reading, 0, err);
		end = separator;
	}
}

/* Fractions are carried from line to line, so that the total stays right. */
static int64_t parse_count(struct folded_reader *reader, const char *text)
{
	char *rest;
	int64_t whole = strtoll(text, &rest, 10);

	if (*rest != '.')
		return whole;

	long double fraction = strtold(rest, NULL);
	bool rounds_up = reader->fraction + fraction >= 0.5;

	reader->has_fractions |= fraction != 0;
	reader->fraction += fraction - rounds_up;
	return amount_sum(whole, rounds_up);
}

static bool emit(struct folded_reader *reader, int64_t count, struct error *err)
{
	static const struct profile_header header = {
		.types = { { "samples", "count" } },
		.type_count = 1,
		.period_type = { "", "" },
		.title = "",
	};
	struct sample sample = { reader->frames.items, reader->frames.count, &count,
				 .time_ns = SAMPLE_NO_TIME };

	return (reader->reading->samples || reading_begin(reader->reading, &header, err)) &&
	       reading_sample(reader->reading, &sample, err);
}

/* Any text has some lines that end in a number. */
static bool looks_folded(const struct folded_reader *reader)
{
	uint64_t stacks = reader->reading->samples;

	return reader->strays <= MIN(stacks, 3 + stacks / 10);
}

/* Other programs' messages often end up among the stacks; a stack without a count is damage. */
static bool read_countless(struct folded_reader *reader, const char *text, bool has_end,
			   struct error *err)
{
	if (!has_end && reader->reading->samples) {
		reader->reading->is_cut = true;
		return true;
	}
	if (strchr(text, ';'))
		return error_set(
			err, "%sline %" PRIu64 " does not end in a space and a count such as 12",
			reader->reading->samples && looks_folded(reader) ? ""
									 : READ_UNKNOWN_FORMAT "; ",
			reader->line_number);
	if (!reader->strays++)
		reader->first_stray = reader->line_number;
	return reader->strays < reader->reading->samples + STRAYS_BEFORE_GIVING_UP ||
	       error_set(err, READ_UNKNOWN_FORMAT);
}

static bool read_line(struct folded_reader *reader, struct buffer *line, bool has_end,
		      struct error *err)
{
	const char *text = buffer_text(line);

	if (text_starts_with(text, "\xef\xbb\xbf")) /* Of a file that was joined to another. */
		text += 3;
	text += strspn(text, BLANKS);

	size_t size = without_end_blanks(text, line->bytes + line->size - text);
	size_t count_at = find_count(text, size);

	if (!size || is_comment(text, count_at) || (!has_end && reader->reading->source->is_cut))
		return true;
	if (strspn(text, DIGITS) == size && text > line->bytes) /* A sample without frames. */
		return split_frames(reader, text, 0, err) &&
		       emit(reader, parse_count(reader, text), err);
	if (!count_at)
		return read_countless(reader, text, has_end, err);
	size = without_end_blanks(text, count_at);
	reader->lines_with_two_counts += find_count(text, size) != 0;
	if (!split_frames(reader, text, size, err))
		return error_wrap(err, "line %" PRIu64, reader->line_number);
	return emit(reader, parse_count(reader, text + count_at), err);
}

static bool finish(struct folded_reader *reader, struct error *err)
{
	struct reading *reading = reader->reading;

	if (!reading_reach_end(reading, err))
		return false;
	if (!looks_folded(reader))
		return error_set(err, READ_UNKNOWN_FORMAT "; line %" PRIu64 " is not a stack",
				 reader->first_stray);
	if (!reading->samples && !reading->is_cut)
		return error_set(err, "it holds no stacks");
	if (reader->strays)
		reading_warn(reading,
			     "skipped %" PRIu64 " line%s without a count, from line %" PRIu64,
			     reader->strays, reader->strays == 1 ? "" : "s", reader->first_stray);
	if (reader->has_fractions)
		reading_warn(reading, "fractional counts were rounded, keeping their total");
	if (reading->samples > 1 && reader->lines_with_two_counts == reading->samples)
		reading_warn(reading, "every line ends in two numbers, as in a differential file; "
				      "only the last was read as its count");
	return reading_end(reading, &(struct profile_footer){ 0 }, err);
}

bool folded_read(struct reading *reading, struct error *err)
{
	AUTO(buffer_deinit) struct buffer line = { 0 };
	struct folded_reader reader = { .reading = reading };
	bool fine = true, has_end;

	while (fine && source_read_line(reading->source, READ_ITEM_MAX_BYTES, &line, &has_end)) {
		reader.line_number++;
		fine = read_line(&reader, &line, has_end, err);
	}
	map_deinit(&reader.locations);
	vec_deinit(&reader.frames);
	return fine && finish(&reader, err);
}
