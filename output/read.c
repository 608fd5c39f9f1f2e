#include "output/read.h"

#include "base/text.h"
#include "output/readers/reading.h"

enum {
	HEAD_BYTES = 4096
};

/* The first that recognises the input's head reads it. */
static const struct {
	bool (*recognises)(struct cursor head);
	bool (*read)(struct reading *reading, struct error *err);
} readers[] = {
	{ gperftools_recognises, gperftools_read },
	{ pprof_recognises, pprof_read },
	{ json_recognises, json_profile_read },
	{ folded_recognises, folded_read },
};

/* Files that people give by mistake. */
static const struct {
	const char *magic, *explanation;
} strangers[] = {
	{ "PERFILE2", "it is a perf.data file. Turn it into folded stacks with 'perf script' and "
		      "stackcollapse-perf.pl" },
	{ "\177ELF", "it is a program, not a profile. To name the program behind a profile, use "
		     "--binary" },
	{ "PK\3\4", "it is a zip archive. Unpack it first" },
	{ "\x28\xb5\x2f\xfd", "it is compressed with zstd. Pipe it through zstdcat" },
	{ "\3757zXZ", "it is compressed with xz. Pipe it through xzcat" },
	{ "<!", "it is a web page, which cannot be read back. Keep a .pb.gz file as well" },
	{ "<?xml",
	  "it is XML or a picture, which cannot be read back. Keep a .pb.gz file as well" },
	{ "<svg", "it is a picture, which cannot be read back. Keep a .pb.gz file as well" },
	{ "heap profile:", "it is a legacy heap profile. Convert it with 'pprof -proto' first" },
};

static bool starts_with(struct source *source, const char *magic)
{
	return text_starts_with((const char *)source_peek(source, strlen(magic)).next, magic);
}

static bool skip_prefix(struct source *source, const char *prefix)
{
	if (!starts_with(source, prefix))
		return false;
	source_skip(source, strlen(prefix));
	return true;
}

static struct source *open_decoded(int fd)
{
	struct source *source = source_from_fd(fd);

	/* A .pb.gz file is often compressed again on its way. */
	for (int layers = 0; layers < 2 && starts_with(source, "\x1f\x8b"); layers++)
		source = source_gunzipped(source);
	if (skip_prefix(source, "\xff\xfe"))
		return source_from_utf16(source, false);
	if (skip_prefix(source, "\xfe\xff"))
		return source_from_utf16(source, true);
	skip_prefix(source, "\xef\xbb\xbf");
	return source;
}

static bool recognise_and_read(struct reading *reading, struct error *err)
{
	struct cursor head = source_peek(reading->source, HEAD_BYTES);

	head = cursor_over(head.next, MIN(cursor_left(&head), HEAD_BYTES));
	if (!cursor_left(&head))
		return error_set(err, reading->source->is_cut ? READ_CUT_TOO_EARLY : "it is empty");
	for (size_t i = 0; i < ARRAY_SIZE(strangers); i++) {
		if (text_starts_with((const char *)head.next, strangers[i].magic))
			return error_set(err, "%s", strangers[i].explanation);
	}
	for (size_t i = 0; i < ARRAY_SIZE(readers); i++) {
		if (readers[i].recognises(head))
			return readers[i].read(reading, err);
	}
	return error_set(err, READ_UNKNOWN_FORMAT);
}

bool read_profile(int fd, const char *name, struct sink *sink, struct notes *notes,
		  struct error *err)
{
	struct reading reading = { name, open_decoded(fd), sink, .notes = notes };
	bool done = recognise_and_read(&reading, err);

	if (!done && !reading.sink_failed) {
		/* What a reader makes of a source that broke off is beside the point. */
		if (reading.source->failed)
			*err = reading.source->error;
		error_wrap(err, "cannot read %s", name);
	}
	source_destroy(reading.source);
	catalog_deinit(&reading.catalog);
	return done;
}
