/*
 * libdw_walk DIRECTORY         prints saved snapshots' frames as libdw's own walker finds them
 * libdw_walk DIRECTORY ROUNDS  prints the CPU time for a frame in ns: libdw's, and then ours
 */
#include <elfutils/libdwfl.h>

#include "base/clock.h"
#include "tests/tools/saved.h"
#include "unwind/snapshot_memory.h"

struct oracle {
	Dwfl *dwfl;
	const struct snapshot *snapshot;
	VEC(uint64_t) addresses;
};

static pid_t next_thread(__attribute__((unused)) Dwfl *dwfl, void *oracle, void **thread_out)
{
	if (*thread_out)
		return 0;
	*thread_out = oracle;
	return 1;
}

static bool read_word(__attribute__((unused)) Dwfl *dwfl, Dwarf_Addr address, Dwarf_Word *value_out,
		      void *oracle)
{
	return snapshot_read_word(((struct oracle *)oracle)->snapshot, address, value_out);
}

static bool set_registers(Dwfl_Thread *thread, void *oracle)
{
	const struct snapshot *snapshot = ((struct oracle *)oracle)->snapshot;

	dwfl_thread_state_register_pc(thread, snapshot->registers.pc);
	return dwfl_thread_state_registers(thread, 0, snapshot->arch->register_count,
					   snapshot->registers.values);
}

static int add_frame(Dwfl_Frame *frame, void *context)
{
	struct oracle *oracle = context;
	Dwarf_Addr pc;
	bool is_exact;

	if (!dwfl_frame_pc(frame, &pc, &is_exact) || oracle->addresses.count == STACK_MAX_FRAMES)
		return DWARF_CB_ABORT;
	vec_push(&oracle->addresses, pc - !is_exact);
	return DWARF_CB_OK;
}

static int find_no_debug_file(void)
{
	return -1;
}

static void oracle_init(struct oracle *oracle, const struct saved *saved)
{
	static const Dwfl_Thread_Callbacks threads = { .next_thread = next_thread,
						       .memory_read = read_word,
						       .set_initial_registers = set_registers };
	static const Dwfl_Callbacks files = { .find_debuginfo = (void *)find_no_debug_file };

	*oracle = (struct oracle){ .dwfl = dwfl_begin(&files) };
	vec_each(region, &saved->layout->regions) {
		if (region->module &&
		    !dwfl_report_elf(oracle->dwfl, region->path, region->path,
				     openat(saved->directory, region->path, O_RDONLY), region->bias,
				     true))
			errx(1, "%s: %s", region->path, dwfl_errmsg(-1));
	}
	if (dwfl_report_end(oracle->dwfl, NULL, NULL) != 0 ||
	    !dwfl_attach_state(oracle->dwfl, NULL, 1, &threads, oracle))
		errx(1, "%s", dwfl_errmsg(-1));
}

static void oracle_walk(struct oracle *oracle, const struct snapshot *snapshot)
{
	oracle->snapshot = snapshot;
	oracle->addresses.count = 0;
	dwfl_getthread_frames(oracle->dwfl, 1, add_frame, oracle);
}

static void print_frames(struct oracle *oracle, const struct saved *saved)
{
	vec_each(snapshot, &saved->snapshots) {
		oracle_walk(oracle, snapshot);
		vec_each(address, &oracle->addresses) {
			const struct region *region = layout_find(saved->layout, *address);

			printf("%s+%#" PRIx64 " ", region ? region->path : "?",
			       *address - (region ? region->bias : 0));
		}
		putchar('\n');
	}
}

/* Without an oracle, we walk. */
static double time_frame(struct oracle *oracle, struct saved *saved, struct raw_stack *stack)
{
	int64_t start_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
	double frames = 0;

	vec_each(snapshot, &saved->snapshots) {
		if (oracle)
			oracle_walk(oracle, snapshot);
		else
			saved_walk(saved, snapshot, stack);
		frames += oracle ? oracle->addresses.count : stack->frames.count;
	}
	return (clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns) / frames;
}

/* The walkers take turns, since a shared machine's speed drifts. The best round is a warm one. */
static void print_times(struct oracle *oracle, struct saved *saved, long rounds)
{
	AUTO(raw_stack_deinit) struct raw_stack stack = { 0 };
	double theirs_ns = 1e18, ours_ns = 1e18;

	while (rounds-- > 0) {
		double ns = time_frame(oracle, saved, &stack);

		theirs_ns = MIN(theirs_ns, ns);
		ns = time_frame(NULL, saved, &stack);
		ours_ns = MIN(ours_ns, ns);
	}
	printf("%.1f %.1f\n", theirs_ns, ours_ns);
}

int main(int argc, char **argv)
{
	struct oracle oracle;
	struct saved saved;

	if (argc < 2)
		errx(2, "usage: libdw_walk DIRECTORY [ROUNDS]");
	saved_load(&saved, argv[1]);
	oracle_init(&oracle, &saved);
	if (argc == 2)
		print_frames(&oracle, &saved);
	else
		print_times(&oracle, &saved, strtol(argv[2], NULL, 10));
}
