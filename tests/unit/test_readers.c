/* Every reader on files that are cut or changed at every place. */
#include "tests/unit/unit.h"

#include <sys/mman.h>
#include <unistd.h>
#include <zlib.h>

#include "base/file.h"
#include "base/random.h"
#include "output/output.h"
#include "output/read.h"
#include "output/spool.h"
#include "profile/merge.h"
#include "profile/tally.h"
#include "tests/unit/feed.h"

static struct buffer written_as(const char *format)
{
	static const char *const stacks[] = { "main;parse+inlined", "main;work", "start;wait" };
	AUTO_CLOSE int fd = memfd_create("output", 0);
	AUTO_FREE char *path = xasprintf("/proc/self/fd/%d", fd);
	AUTO(feed_deinit) struct feed feed = { 0 };
	struct profile_footer footer = { .default_type = VALUE_WALL };
	struct buffer file = { 0 };
	struct error err;
	struct sink *output = output_open(path, format, NULL, &err);

	assert_non_null(output);
	assert_true(output->begin(output, &feed_header, &err));
	for (int i = 0; i < 6; i++)
		feed_sink(&feed, output, stacks[i % 3], 60000000, 1 + i % 2);
	assert_true(output->end(output, &footer, &err));
	sink_destroy(output);
	assert_true(file_read_rest(fd, SIZE_MAX, &file));
	return file;
}

static struct buffer pprof_without_gzip(void)
{
	AUTO(buffer_deinit) struct buffer packed = written_as("pprof");
	struct buffer plain = { 0 };
	z_stream zlib = { .next_in = (Bytef *)packed.bytes, .avail_in = packed.size };

	zlib.avail_out = 65536;
	zlib.next_out = (Bytef *)buffer_reserve(&plain, zlib.avail_out);
	assert_int_equal(inflateInit2(&zlib, 16 + MAX_WBITS), Z_OK);
	assert_int_equal(inflate(&zlib, Z_FINISH), Z_STREAM_END);
	plain.size = zlib.total_out;
	inflateEnd(&zlib);
	return plain;
}

static struct buffer gperftools_file(void)
{
	static const uint32_t slots[] = {
		0, 3, 0, 10000, 0, 2, 2, 0x1010, 0x1020, 3, 1, 9, 0, 1, 0
	};
	struct buffer file = { 0 };

	buffer_add(&file, slots, sizeof(slots));
	buffer_add_text(&file, "1000-2000 r-xp 00000000 08:01 12 /opt/app\n");
	return file;
}

struct outcome {
	bool succeeded, warned;
	int64_t total; /* Of the last column. */
	struct error error;
};

static struct outcome read_bytes(const void *bytes, size_t size)
{
	AUTO_CLOSE int fd = memfd_create("input", 0);
	AUTO(tally_cleanup) struct tally *tally = tally_create(TALLY_NO_LIMIT);
	struct sink *merge = merge_create(&tally->sink, NULL);
	struct notes *notes = notes_create();
	struct outcome outcome = { 0 };

	assert_true(file_write_all(fd, bytes, size) && lseek(fd, 0, SEEK_SET) == 0);
	outcome.succeeded = read_profile(fd, "input", merge, notes, &outcome.error) &&
			    merge_finish(merge, &outcome.error);
	outcome.warned = notes_get(notes, 0);
	if (outcome.succeeded)
		outcome.total = tally->totals[tally->header.type_count - 1];
	else
		assert_non_null(strstr(outcome.error.text, "cannot read input: "));
	notes_destroy(notes);
	sink_destroy(merge);
	return outcome;
}

/* `always_knows` is false for formats in which a cut can fall between two records unseen. */
static void check_cuts(struct buffer file, bool always_knows)
{
	struct outcome whole = read_bytes(file.bytes, file.size);
	int64_t most = 0;
	bool gave_a_part = false;

	assert_true(whole.succeeded && !whole.warned && whole.total > 0);
	for (size_t size = 0; size < file.size; size++) {
		struct outcome cut = read_bytes(file.bytes, size);

		assert_true(cut.total <= whole.total);
		if (always_knows) {
			assert_true(cut.succeeded || !most);
			assert_true(cut.total >= most);
			assert_true(!cut.succeeded || cut.warned || cut.total == whole.total);
		}
		most = MAX(most, cut.total);
		gave_a_part |= cut.warned && cut.total > 0 && cut.total < whole.total;
	}
	assert_true(gave_a_part);
	buffer_deinit(&file);
}

TEST(a_cut_pprof_file_gives_what_it_holds)
{
	check_cuts(written_as("pprof"), true);
	check_cuts(pprof_without_gzip(), false);
}

TEST(a_cut_gperftools_file_gives_what_it_holds)
{
	check_cuts(gperftools_file(), true);
}

TEST(a_cut_folded_file_gives_what_it_holds)
{
	check_cuts(written_as("folded"), false);
}

TEST(a_cut_speedscope_file_gives_what_it_holds)
{
	check_cuts(written_as("speedscope"), true);
}

TEST(a_cut_trace_gives_what_it_holds)
{
	check_cuts(written_as("chrome"), true);
}

TEST(a_changed_byte_gives_a_profile_or_an_error)
{
	struct buffer files[] = { pprof_without_gzip(), gperftools_file(), written_as("folded"),
				  written_as("speedscope"), written_as("chrome") };
	struct random random = { 1 };

	for (struct buffer *file = files; file < files + ARRAY_SIZE(files); file++) {
		int refusals = 0;

		for (int round = 0; round < 300; round++) {
			AUTO_FREE uint8_t *bytes = xmemdup(file->bytes, file->size);

			bytes[random_below(&random, file->size)] ^= 1 << random_below(&random, 8);
			refusals += !read_bytes(bytes, file->size).succeeded;
		}
		assert_in_range(refusals, 1, 299);
		buffer_deinit(file);
	}
}

TEST(a_spool_gives_each_lane_back_in_order)
{
	AUTO(spool_deinit) struct spool spool = { 0 };
	struct random random = { 1 };
	uint64_t counts[5] = { 0 }, record[64] = { 0 };
	struct error err;

	for (int i = 0; i < 20000; i++) {
		size_t lane = random_below(&random, 4);

		record[63] = counts[lane]++ * 5 + lane;
		spool_add(&spool, lane, record, sizeof(record));
	}
	assert_true(spool.file_bytes > 0);
	for (size_t lane = 0; lane < ARRAY_SIZE(counts); lane++) {
		AUTO(spool_reader_deinit) struct spool_reader reader = spool_read(&spool, lane);
		uint64_t count = 0;

		while (spool_next(&reader, record, sizeof(record)))
			assert_int_equal(record[63], count++ * 5 + lane);
		assert_int_equal(count, counts[lane]);
	}
	assert_true(spool_check(&spool, &err));
}
