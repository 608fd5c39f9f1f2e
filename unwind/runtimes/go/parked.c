#include "unwind/runtimes/go/parked.h"

#include "base/text.h"
#include "unwind/stack_bounds.h"

enum {
	STATUS_RUNNABLE = 1,
	STATUS_WAITING = 4,
	STATUS_MOVING = 8,
	STATUS_PREEMPTED = 9,
	STATUS_LEAKED = 10,
	MAX_GOROUTINES = 1 << 26,
	MAX_ATTEMPTS = 4,
	STRING_BYTES = 16,
};

struct slice {
	uint64_t items, count;
};

/* The runtime only appends to it, and reuses the g of a goroutine that has ended. */
static struct slice read_all(const struct go_parked *parked)
{
	struct slice all;

	if (!memory_read(parked->memory, parked->globals->all_gs, &all, sizeof(all)) ||
	    all.count > MAX_GOROUTINES)
		all.count = 0;
	return all;
}

struct task_census go_parked_count(const struct go_parked *parked)
{
	return (struct task_census){ read_all(parked).count, true };
}

/* The collector's workers call themselves waiting while they run, but then they have an m. */
static bool is_parked(const struct goroutine *g)
{
	return g->id && !g->m &&
	       (g->status == STATUS_RUNNABLE || g->status == STATUS_WAITING ||
		g->status == STATUS_MOVING || g->status == STATUS_PREEMPTED ||
		g->status == STATUS_LEAKED);
}

/* Go's own dumps leave out the same: the collector's workers and the like. */
static bool is_runtimes_own(const struct go_parked *parked, const struct goroutine *g)
{
	const struct go_site *start = go_sites_get(parked->sites, g->start_pc);
	const char *name = start ? go_site_name(start) : "";

	return text_starts_with(name, "runtime.") && strcmp(name, "runtime.main") != 0 &&
	       strcmp(name, "runtime.corostart") != 0;
}

static const char *label_of(struct go_parked *parked, const struct goroutine *g)
{
	AUTO(buffer_deinit) struct buffer text = { 0 };
	uint64_t table = parked->globals->wait_reasons;
	char **reason = &parked->reasons[g->wait_reason];

	if (g->status == STATUS_RUNNABLE || g->status == STATUS_PREEMPTED)
		return "runnable";
	if (!*reason && table &&
	    go_string_read(parked->memory, table + (uint64_t)g->wait_reason * STRING_BYTES, &text))
		*reason = buffer_take(&text);
	return *reason ?: "waiting";
}

static void fill_snapshot(const struct go_parked *parked, const struct goroutine *g,
			  struct snapshot *snapshot)
{
	snapshot->arch = parked->arch;
	snapshot->chunks.count = snapshot->bytes.size = 0;
	/* Unless it has yet to start, the pc is a return address, and the call is before that. */
	snapshot->registers.pc = g->saved_pc - (g->saved_pc != g->start_pc);
	registers_set(&snapshot->registers, parked->arch->stack_pointer, g->saved_sp);
	if (parked->arch->link_register >= 0)
		registers_set(&snapshot->registers, parked->arch->link_register, g->saved_lr);
	runtime_copy_chunk(snapshot, g->saved_sp, MIN(g->high - g->saved_sp, STACK_MAX_BYTES));
}

enum task_result go_parked_read(struct go_parked *parked, size_t index, struct buffer *label_out,
				struct snapshot *snapshot_out)
{
	struct slice all = read_all(parked);
	struct goroutine before, after;
	uint64_t g;

	if (index >= all.count ||
	    !memory_read_u64(parked->memory, all.items + index * sizeof(g), &g))
		return TASK_NOT_PARKED;
	goroutine_read(parked->memory, parked->layout, g, &after);
	for (int i = 0; i < MAX_ATTEMPTS; i++) {
		before = after;
		if (!is_parked(&before) || is_runtimes_own(parked, &before))
			return TASK_NOT_PARKED;

		bool is_steady =
			before.status != STATUS_MOVING && goroutine_holds(&before, before.saved_sp);

		if (is_steady)
			fill_snapshot(parked, &before, snapshot_out);
		goroutine_read(parked->memory, parked->layout, g, &after);
		if (is_steady && memcmp(&before, &after, sizeof(after)) == 0) {
			buffer_add_text(label_out, label_of(parked, &after));
			return TASK_SNAPSHOT;
		}
	}
	return TASK_CHANGED;
}

void go_parked_deinit(struct go_parked *parked)
{
	for (size_t i = 0; i < ARRAY_SIZE(parked->reasons); i++)
		free(parked->reasons[i]);
}
