/* Names raw stacks that are made by hand, in this program's own code and in generated code. */
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/proc.h"
#include "tests/unit/scratch.h"
#include "tests/unit/unit.h"
#include "unwind/namer.h"
#include "unwind/symbols/elf_symbols.h"
#include "unwind/symbols/symbolizer_cache.h"

#define MAP "tmp/perf-7.map"
#define SELF "/proc/self/exe"

struct bench {
	struct notes *notes;
	struct namer *namer;
	struct layout layout;
	struct region region;
};

static struct bench bench_start(void)
{
	struct bench bench = {
		.notes = notes_create(),
		.layout = { .pid = getpid(),
			    .inner_pid = 7,
			    .uid = getuid(),
			    .root_fd = scratch_create() },
		.region = { .serial = 1, .limit = UINT64_MAX, .path = "" },
	};

	bench.namer = namer_create(&(struct unwind_options){ 0 }, bench.notes);
	assert_int_equal(mkdirat(bench.layout.root_fd, "tmp", 0755), 0);
	return bench;
}

static void bench_end(struct bench *bench)
{
	namer_destroy(bench->namer);
	notes_destroy(bench->notes);
	module_destroy(bench->region.module);
	close(bench->layout.root_fd);
}

static const struct location *locate(struct bench *bench, uint64_t address)
{
	struct raw_frame frame = { .region = &bench->region, .address = address };
	struct raw_stack stack = { .frames = { &frame, 1, 1 }, .layout = &bench->layout };
	frame_list frames = { 0 };

	namer_name(bench->namer, &stack, &frames);
	assert_int_equal(frames.count, 1);

	const struct location *location = frames.items[0];

	vec_deinit(&frames);
	return location;
}

#define assert_named(bench, address, name) \
	assert_string_equal(location_name(locate(bench, address)), name)

static void assert_noted(struct bench *bench, const char *text)
{
	for (size_t i = 0; notes_get(bench->notes, i); i++) {
		if (strstr(notes_get(bench->notes, i), text))
			return;
	}
	fail_msg("no note says: %s", text);
}

static void write_map(struct bench *bench, int flags, const char *text)
{
	scratch_write(bench->layout.root_fd, MAP, flags, text);
}

static size_t open_descriptors(void)
{
	AUTO_CLOSE int directory = proc_open(getpid(), "fd", O_RDONLY);
	pid_list numbers = { 0 };

	assert_true(proc_list_ids(directory, &numbers));
	free(numbers.items);
	return numbers.count;
}

/* Maps the file in a new region, and returns the address of namer_create() in it. */
static uint64_t map_module(struct bench *bench, int fd, uint64_t bias)
{
	uint64_t elf_pc;

	assert_true(elf_symbol_address(fd, "namer_create", &elf_pc));
	module_destroy(bench->region.module);
	bench->region.module = module_create(fd, ++bench->region.serial);
	bench->region.path = "/bin/self";
	bench->region.bias = bias;
	return elf_pc + bias;
}

TEST(stack_that_is_not_complete_ends_in_truncated)
{
	AUTO(bench_end) struct bench bench = bench_start();
	struct raw_stack stack = { .end = WALK_UNREADABLE };
	frame_list frames = { 0 };

	namer_name(bench.namer, &stack, &frames);
	assert_int_equal(frames.count, 1);
	assert_string_equal(location_name(frames.items[0]), FRAME_TRUNCATED);
	assert_null(namer_main_mapping(bench.namer, &stack));
	vec_deinit(&frames);
}

TEST(processes_that_share_a_module_get_the_same_function_at_their_own_addresses)
{
	AUTO(bench_end) struct bench bench = bench_start();
	uint64_t address = map_module(&bench, open(SELF, O_RDONLY), 0x10000);
	const struct location *first = locate(&bench, address);

	assert_string_equal(location_name(first), "namer_create");
	assert_ptr_equal(locate(&bench, address), first);
	bench.region.serial++;
	bench.region.bias += 0x5000;

	const struct location *second = locate(&bench, address + 0x5000);

	assert_int_equal(second->address, address + 0x5000);
	assert_ptr_equal(second->lines[0].function, first->lines[0].function);
	assert_string_equal(second->mapping->build_id, bench.region.module->build_id);
}

TEST(file_that_was_overwritten_in_place_gives_no_names)
{
	AUTO(bench_end) struct bench bench = bench_start();
	AUTO(buffer_deinit) struct buffer self = { 0 };
	int copy = openat(bench.layout.root_fd, "copy", O_RDWR | O_CREAT, 0644);

	assert_true(file_read_at(AT_FDCWD, SELF, SIZE_MAX - 1, &self));
	assert_true(file_write_all(copy, self.bytes, self.size));

	uint64_t address = map_module(&bench, copy, 0);

	assert_true(file_write_all(copy, "new", 3));
	assert_memory_equal(location_name(locate(&bench, address)), "self+0x", 7);
	assert_noted(&bench, "/bin/self was overwritten");
}

TEST(idle_symbolizers_are_dropped_and_hold_no_descriptors)
{
	AUTO(bench_end) struct bench bench = bench_start();
	struct debug_search search = { 0 };
	AUTO(symbolizer_cache_deinit) struct symbolizer_cache cache = { .search = &search };

	map_module(&bench, open(SELF, O_RDONLY), 0);

	size_t before = open_descriptors();
	struct symbolizer *symbolizer = symbolizer_cache_get(&cache, &bench.region, -1);

	assert_ptr_equal(symbolizer_cache_get(&cache, &bench.region, -1), symbolizer);
	assert_int_equal(open_descriptors(), before);
	symbolizer_cache_drop_idle(&cache, cache.entries.items[0].used_ns + NS_PER_S);
	assert_int_equal(cache.entries.count, 1);
	symbolizer_cache_drop_idle(&cache, clock_now_ns() + 3600 * NS_PER_S);
	assert_int_equal(cache.entries.count, 0);
}

TEST(trimming_bounds_the_catalog_and_names_stay_right)
{
	AUTO(bench_end) struct bench bench = bench_start();
	uint64_t address = map_module(&bench, open(SELF, O_RDONLY), 0);
	size_t size = 1 << 20;
	AUTO_FREE char *filler = xcalloc(size + 1, 1);
	int added = 0;

	assert_named(&bench, address, "namer_create");
	for (; added < 90 && !namer_trim(bench.namer); added++)
		catalog_named(namer_catalog(bench.namer), memset(filler, '!' + added, size), NULL);
	assert_in_range(added, 2, 64);
	assert_int_equal(namer_catalog(bench.namer)->locations.count, 0);
	assert_named(&bench, address, "namer_create");
}

TEST(frames_of_ended_processes_go_early_and_those_of_live_ones_stay)
{
	AUTO(bench_end) struct bench bench = bench_start();

	bench.region.path = "/app/System.dll";
	for (uint64_t address = 0; address < 20000; address++)
		locate(&bench, address);
	assert_false(namer_trim(bench.namer));
	namer_end_process(bench.namer, bench.layout.pid + 1);
	assert_false(namer_trim(bench.namer));
	namer_end_process(bench.namer, bench.layout.pid);
	assert_true(namer_trim(bench.namer));
	assert_named(&bench, 0x10, "System.dll+0x10");
}

TEST(perf_map_is_followed_as_it_appears_grows_and_is_rewritten)
{
	AUTO(bench_end) struct bench bench = bench_start();

	assert_named(&bench, 0x1004, FRAME_GENERATED);
	write_map(&bench, O_APPEND, "1000 10 first\n2000 10 sec");
	assert_named(&bench, 0x1004, "first");
	assert_named(&bench, 0x2004, FRAME_GENERATED);
	write_map(&bench, O_APPEND, "ond\n1000 8 reused\n");
	assert_named(&bench, 0x2004, "second");
	assert_named(&bench, 0x1004, "reused");
	write_map(&bench, O_TRUNC, "1000 10 rewritten and longer than all that was there before\n");
	assert_named(&bench, 0x2004, FRAME_GENERATED);
	write_map(&bench, O_TRUNC, "1000 10 shorter\n");
	assert_named(&bench, 0x1004, "shorter");
	assert_int_equal(unlinkat(bench.layout.root_fd, MAP, 0), 0);
	assert_named(&bench, 0x1004, "shorter");
	write_map(&bench, O_TRUNC, "1000 10 replaced\n");
	assert_named(&bench, 0x1004, "replaced");
}

static void assert_map_refused(struct bench *bench, const char *reason)
{
	assert_named(bench, 0x1000, FRAME_GENERATED);
	assert_noted(bench, reason);
	assert_int_equal(unlinkat(bench->layout.root_fd, MAP, 0), 0);
}

TEST(perf_map_that_is_a_fifo_a_link_stale_or_foreign_is_refused)
{
	AUTO(bench_end) struct bench bench = bench_start();
	int root = bench.layout.root_fd;

	assert_int_equal(mkfifoat(root, MAP, 0644), 0);
	assert_map_refused(&bench, "not a regular file");
	scratch_write(root, "tmp/other", O_TRUNC, "1000 10 linked\n");
	assert_int_equal(symlinkat("other", root, MAP), 0);
	assert_map_refused(&bench, "it is a link");
	write_map(&bench, O_TRUNC, "1000 10 stale\n");
	assert_int_equal(utimensat(root, MAP, (struct timespec[]){ { 1, 0 }, { 1, 0 } }, 0), 0);
	assert_map_refused(&bench, "older than the process");
	write_map(&bench, O_TRUNC, "1000 10 planted\n");
	if (fchownat(root, MAP, getuid() ?: 1, -1, 0))
		return; /* Root in a user namespace that has no other user. */
	bench.layout.uid = getuid() + 2;
	assert_map_refused(&bench, "another user");
}

TEST(perf_map_of_gigabytes_gives_its_newest_lines)
{
	AUTO(bench_end) struct bench bench = bench_start();

	write_map(&bench, O_TRUNC, "1000 10 oldest\n");

	AUTO_CLOSE int fd = openat(bench.layout.root_fd, MAP, O_WRONLY);

	assert_int_equal(ftruncate(fd, INT64_C(50) << 30), 0);
	write_map(&bench, O_APPEND, "\n2000 10 newest\n");
	assert_named(&bench, 0x2000, "newest");
	assert_named(&bench, 0x1000, FRAME_GENERATED);
	assert_noted(&bench, "too long");
}

TEST(perf_maps_of_many_processes_hold_few_descriptors)
{
	AUTO(bench_end) struct bench bench = bench_start();
	size_t before = open_descriptors();

	write_map(&bench, O_TRUNC, "1000 10 generated\n");
	while (++bench.layout.image_serial < 500)
		assert_named(&bench, 0x1000, "generated");
	assert_in_range(open_descriptors() - before, 1, 128);
}

TEST(code_of_a_file_that_is_not_elf_is_named_by_its_offset)
{
	AUTO(bench_end) struct bench bench = bench_start();

	bench.region.path = "/app/System.dll";
	bench.region.start = 0x7000;
	bench.region.file_offset = 0x2000;
	assert_named(&bench, 0x7010, "System.dll+0x2010");
}
