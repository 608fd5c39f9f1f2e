/*
 * gperftools' CPU profile: a header, records and a trailer, all in slots of the profiled program's
 * pointer size and byte order; then its /proc/PID/maps. The maps come last, so equal records are
 * summed until then.
 */
#include <inttypes.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "output/readers/reading.h"

enum {
	HEADER_SLOTS = 5,
	HEADER_SLOTS_MAX = 64,
};

struct slot_shape {
	size_t size;
	bool is_big_endian;
};

struct gperftools_reader {
	struct reading *reading;
	struct slot_shape shape;
	int64_t period_ns;
	struct intern stacks; /* As they are in the file. */
	VEC(int64_t) counts;
	VEC(const struct mapping *) mappings;
	const struct mapping *main_mapping;
	const char *build_path;
	struct map locations; /* By address. */
	frame_list frames;
};

static uint64_t take_slot(struct cursor *cursor, struct slot_shape shape)
{
	uint64_t slot = cursor_uint(cursor, shape.size);

	return shape.is_big_endian ? __builtin_bswap64(slot) >> (64 - 8 * shape.size) : slot;
}

/* The header's size in bytes, or 0 if there is none. */
static size_t parse_header(struct cursor head, struct slot_shape *shape_out,
			   uint64_t *period_us_out)
{
	static const struct slot_shape shapes[] = {
		{ 4, false }, { 4, true }, { 8, false }, { 8, true }
	};

	for (size_t i = 0; i < ARRAY_SIZE(shapes); i++) {
		struct cursor cursor = head;
		uint64_t slots[HEADER_SLOTS];

		for (size_t j = 0; j < HEADER_SLOTS; j++)
			slots[j] = take_slot(&cursor, shapes[i]);
		if (slots[0] || slots[1] < 3 || slots[1] > HEADER_SLOTS_MAX || slots[2] ||
		    !slots[3] || slots[3] > UINT32_MAX || slots[4] ||
		    (2 + slots[1]) * shapes[i].size > cursor_left(&head))
			continue;
		*shape_out = shapes[i];
		*period_us_out = slots[3];
		return (2 + slots[1]) * shapes[i].size;
	}
	return 0;
}

bool gperftools_recognises(struct cursor head)
{
	return parse_header(head, &(struct slot_shape){ 0 }, &(uint64_t){ 0 });
}

static bool add_record(struct gperftools_reader *reader, const void *stack, size_t size,
		       uint64_t count, struct error *err)
{
	uint32_t number = intern_add(&reader->stacks, stack, size);

	vec_extend_to(&reader->counts, (size_t)number + 1);
	reader->counts.items[number] =
		amount_sum(reader->counts.items[number], MIN(count, INT64_MAX));
	return reading_check_memory(reader->reading, intern_size_bytes(&reader->stacks), err);
}

/* Stops after the trailer, at a cut, or before a damaged record. */
static bool read_records(struct gperftools_reader *reader, struct error *err)
{
	struct source *source = reader->reading->source;
	size_t slot = reader->shape.size;

	for (;;) {
		struct cursor record = source_peek(source, 2 * slot);
		uint64_t count = take_slot(&record, reader->shape);
		uint64_t depth = take_slot(&record, reader->shape);

		if (!reading_check_depth(depth, err))
			return false;

		size_t size = (2 + depth) * slot;

		record = source_peek(source, size);
		if (cursor_left(&record) < size) {
			source_skip(source, cursor_left(&record));
			reader->reading->is_cut = true;
			return true;
		}
		cursor_take(&record, 2 * slot);
		if (!count && depth == 1 && !take_slot(&record, reader->shape)) {
			source_skip(source, size);
			return true;
		}
		if (!count || !depth)
			return error_set(err, "a record has no %s", count ? "frames" : "count");
		if (!add_record(reader, record.next, depth * slot, count, err))
			return false;
		source_skip(source, size);
	}
}

/* Takes "PATH (@OFFSET) BUILD_ID", of which the last two are optional. */
static void parse_short_mapping(char *text, struct mapping *mapping)
{
	char *rest;

	mapping->path = strtok_r(text, " \t", &rest);
	for (char *word; mapping->path && (word = strtok_r(NULL, " \t", &rest));) {
		if (text_starts_with(word, "(@"))
			mapping->file_offset = strtoull(word + 2, NULL, 16);
		else
			mapping->build_id = word;
	}
}

/* False unless the line describes code. */
static bool parse_mapping(char *line, struct mapping *mapping)
{
	char access[5];
	int at = 0, path_at = 0;

	if (sscanf(line, "%" SCNx64 "-%" SCNx64 "%n", &mapping->start, &mapping->limit, &at) != 2)
		return false;
	line += at + (line[at] == ':');
	if (sscanf(line, " %4[-rwxsp] %" SCNx64 " %*s %*s %n", access, &mapping->file_offset,
		   &path_at) != 2 ||
	    !path_at) {
		parse_short_mapping(line, mapping);
		return true;
	}
	mapping->path = line + path_at;
	return strchr(access, 'x');
}

static bool could_be_program(const char *path)
{
	return path[0] && path[0] != '[' && !text_ends_with(path, ".so") &&
	       !strstr(path_basename(path), ".so.");
}

static void read_maps_line(struct gperftools_reader *reader, char *line)
{
	struct catalog *catalog = &reader->reading->catalog;
	struct mapping mapping = { 0 };
	AUTO(buffer_deinit) struct buffer expanded = { 0 };

	line += strspn(line, " \t");
	if (text_starts_with(line, "build="))
		reader->build_path = catalog_text(catalog, line + strlen("build="));
	if (!parse_mapping(line, &mapping) || mapping.start >= mapping.limit)
		return;
	if (reader->build_path && mapping.path && text_starts_with(mapping.path, "$build")) {
		buffer_printf(&expanded, "%s%s", reader->build_path,
			      mapping.path + strlen("$build"));
		mapping.path = buffer_text(&expanded);
	}
	vec_push(&reader->mappings, catalog_mapping(catalog, &mapping));
	if (!reader->main_mapping && could_be_program(vec_last(&reader->mappings)->path))
		reader->main_mapping = vec_last(&reader->mappings);
}

static int compare_starts(const void *a, const void *b)
{
	return COMPARE((*(const struct mapping **)a)->start, (*(const struct mapping **)b)->start);
}

static bool read_maps(struct gperftools_reader *reader, struct error *err)
{
	AUTO(buffer_deinit) struct buffer line = { 0 };
	struct reading *reading = reader->reading;

	for (bool has_end;
	     source_read_line(reading->source, READ_NAME_MAX_BYTES, &line, &has_end);) {
		reading->is_cut |= !has_end;
		if (has_end)
			read_maps_line(reader, buffer_text(&line));
		if (!reading_check_memory(reading, reader->mappings.capacity * sizeof(void *), err))
			return false;
	}
	vec_sort(&reader->mappings, compare_starts);
	return reading_reach_end(reading, err);
}

static int compare_address(const void *address, const void *item)
{
	const struct mapping *mapping = *(const struct mapping **)item;

	return (*(uint64_t *)address >= mapping->limit) - (*(uint64_t *)address < mapping->start);
}

static const struct location *location_at(struct gperftools_reader *reader, uint64_t address)
{
	const struct location *location = map_get_pointer(&reader->locations, address);
	const struct mapping **found = NULL;

	if (location)
		return location;
	if (reader->mappings.count)
		found = bsearch(&address, reader->mappings.items, reader->mappings.count,
				sizeof(*found), compare_address);
	location = reading_unnamed(reader->reading, found ? *found : NULL, address);
	map_put_pointer(&reader->locations, address, location);
	return location;
}

static bool emit_stack(struct gperftools_reader *reader, size_t number, struct error *err)
{
	struct interned *stack = &reader->stacks.entries.items[number];
	struct cursor slots = cursor_over(stack->bytes, stack->size);
	uint64_t leaf = take_slot(&slots, reader->shape);
	int64_t values[2] = { reader->counts.items[number] };

	if (__builtin_mul_overflow(values[0], reader->period_ns, &values[1]))
		values[1] = INT64_MAX;
	reader->frames.count = 0;
	vec_push(&reader->frames, location_at(reader, leaf));
	for (bool is_second = true; cursor_left(&slots); is_second = false) {
		uint64_t return_address = take_slot(&slots, reader->shape);

		/* The leaf is taken from the signal's context, and the unwinder may give it too. */
		if (!is_second || return_address != leaf)
			vec_push(&reader->frames, location_at(reader, return_address - 1));
	}

	struct sample sample = { reader->frames.items, reader->frames.count, values,
				 .time_ns = SAMPLE_NO_TIME };

	return reading_check_memory(reader->reading, 0, err) &&
	       reading_sample(reader->reading, &sample, err);
}

static bool emit(struct gperftools_reader *reader, struct error *err)
{
	struct profile_header header = {
		.types = { { "samples", "count" }, { "cpu", "nanoseconds" } },
		.type_count = 2,
		.period_type = { "cpu", "nanoseconds" },
		.period = reader->period_ns,
		.title = reader->main_mapping ? reader->main_mapping->path : "",
		.main_mapping = reader->main_mapping,
	};

	if (!reading_begin(reader->reading, &header, err))
		return false;
	for (size_t number = 0; number < reader->counts.count; number++) {
		if (!emit_stack(reader, number, err))
			return false;
	}
	return reading_end(reader->reading, &(struct profile_footer){ .default_type = 1 }, err);
}

bool gperftools_read(struct reading *reading, struct error *err)
{
	struct gperftools_reader reader = { .reading = reading };
	struct source *source = reading->source;
	uint64_t period_us = 0;

	source_skip(source, parse_header(source_peek(source, 1), &reader.shape, &period_us));
	reader.period_ns = period_us * NS_PER_US;

	bool done = (read_records(&reader, err) ||
		     error_wrap(err, "at offset %" PRIu64, source->offset)) &&
		    read_maps(&reader, err) && emit(&reader, err);

	intern_deinit(&reader.stacks);
	vec_deinit(&reader.counts);
	vec_deinit(&reader.mappings);
	map_deinit(&reader.locations);
	vec_deinit(&reader.frames);
	return done;
}
