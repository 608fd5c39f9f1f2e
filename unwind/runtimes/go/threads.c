#include "unwind/runtimes/go/threads.h"

#include "base/clock.h"
#include "unwind/machine.h"
#include "unwind/snapshot_memory.h"
#include "unwind/stack_bounds.h"

#define FOREIGN_RETRY_NS (100 * NS_PER_MS)

enum {
	X86_64_G = 14,
	AARCH64_G = 28,
	MAX_MS = 1 << 15,
	FEW_MS = 64,
	LIST_REST_FACTOR = 10,
	MAX_OWN_SYSTEM_STACK_BYTES = 64 << 10,
	FOREIGN_STACK_BYTES = 64 << 10,
};

static bool is_in_go(const struct go_threads *threads, const struct snapshot *snapshot)
{
	return snapshot->registers.pc >= threads->text &&
	       snapshot->registers.pc < threads->text_limit;
}

/* Compiled Go keeps the running g in a register. Assembly may use that for something else. */
static uint64_t g_in_register(const struct go_threads *threads, const struct snapshot *snapshot)
{
	unsigned number = snapshot->arch == &arch_x86_64 ? X86_64_G : AARCH64_G;

	return is_in_go(threads, snapshot) && registers_has(&snapshot->registers, number)
		       ? snapshot->registers.values[number]
		       : 0;
}

static void list_ms(struct go_threads *threads)
{
	const struct go_globals *globals = threads->globals;
	struct memory *memory = &threads->live.memory;
	AUTO(map_deinit) struct map seen = { 0 };
	AUTO_FREE uint8_t *bytes = xmalloc(globals->m_link + sizeof(uint64_t));
	int64_t start_ns = clock_now_ns();
	uint64_t m;

	map_clear(&threads->ms);
	for (size_t i = 0; i < globals->m_list_count; i++) {
		if (!memory_read_u64(memory, globals->m_lists[i], &m))
			continue;
		while (m && seen.count < MAX_MS && !map_get(&seen, m) &&
		       memory_read(memory, m, bytes, globals->m_link + sizeof(m))) {
			map_put(&seen, m, true);
			map_put(&threads->ms, go_word(bytes, threads->layout->m_tid), m);
			m = go_word(bytes, globals->m_link);
		}
	}
	if (seen.count > FEW_MS)
		threads->list_again_ns = start_ns + LIST_REST_FACTOR * (clock_now_ns() - start_ns);
}

static bool accept_m(struct go_threads *threads, struct go_thread *thread, uint64_t m,
		     uint8_t *bytes_out)
{
	if (!m || !memory_read(&threads->prefetch.memory, m, bytes_out, M_READ_BYTES) ||
	    go_word(bytes_out, threads->layout->m_tid) != (uint64_t)thread->inner_tid)
		return false;
	thread->m = m;
	return true;
}

/* A thread that C started has an m only once it calls Go, so most searches for one would fail. */
static bool read_m(struct go_threads *threads, struct go_thread *thread,
		   const struct snapshot *snapshot, uint64_t hint, uint8_t *bytes_out)
{
	if (!thread->inner_tid)
		thread->inner_tid = runtime_inner_tid(threads->process, thread->tid);
	if (accept_m(threads, thread, hint, bytes_out) ||
	    accept_m(threads, thread, thread->m, bytes_out) ||
	    accept_m(threads, thread, map_get(&threads->ms, thread->inner_tid), bytes_out))
		return true;
	*thread = (struct go_thread){ .tid = thread->tid,
				      .inner_tid = thread->inner_tid,
				      .retry_ns = thread->retry_ns };
	if (snapshot->time_ns < threads->list_again_ns ||
	    (!snapshot->asleep && snapshot->time_ns < thread->retry_ns))
		return false;
	thread->retry_ns = snapshot->time_ns + FOREIGN_RETRY_NS;
	thread->inner_tid = runtime_inner_tid(threads->process, thread->tid);
	list_ms(threads);
	return accept_m(threads, thread, map_get(&threads->ms, thread->inner_tid), bytes_out);
}

static void prefetch_thread(struct go_threads *threads, const struct go_thread *thread, uint64_t g)
{
	struct prefetch *prefetch = &threads->prefetch;
	bool expects_more = thread->m && (!g || thread->was_off_goroutine);

	prefetch_begin(prefetch, &threads->live);
	if (g)
		prefetch_want(prefetch, g, G_READ_BYTES);
	if (expects_more) {
		prefetch_want(prefetch, thread->m, M_READ_BYTES);
		prefetch_want(prefetch, thread->system_g, G_READ_BYTES);
		if (thread->current_g)
			prefetch_want(prefetch, thread->current_g, G_READ_BYTES);
	}
	prefetch_fetch(prefetch);
}

/* In the usual case, Go code on a goroutine's stack, this is one small read. */
static void observe(struct go_threads *threads, const struct snapshot *snapshot)
{
	struct go_thread *thread = &threads->slots[(unsigned)snapshot->tid % GO_THREAD_SLOTS];
	const struct go_layout *layout = threads->layout;
	struct memory *memory = &threads->prefetch.memory;
	uint64_t sp = snapshot_sp(snapshot), g = g_in_register(threads, snapshot);
	struct goroutine running;
	uint8_t m[M_READ_BYTES];

	if (thread->tid != snapshot->tid)
		*thread = (struct go_thread){ .tid = snapshot->tid };
	threads->live = live_memory_of(snapshot->tid);
	threads->current = threads->system = threads->signal = (struct goroutine){ 0 };
	prefetch_thread(threads, thread, g);
	goroutine_read(memory, layout, g, &running);
	thread->was_off_goroutine = !running.id || !goroutine_holds(&running, sp);
	if (!thread->was_off_goroutine) {
		threads->current = running;
		return;
	}
	if (!read_m(threads, thread, snapshot, running.m, m))
		return;
	thread->system_g = go_word(m, M_G0);
	thread->current_g = go_word(m, layout->m_current_g);
	goroutine_read(memory, layout, thread->current_g, &threads->current);
	goroutine_read(memory, layout, thread->system_g, &threads->system);
	if (!goroutine_holds(&threads->current, sp) && !goroutine_holds(&threads->system, sp))
		goroutine_read(memory, layout, go_word(m, layout->m_signal_g), &threads->signal);
}

/* Of a stack that the C library made, older releases only guess the bounds: 33 KiB, for one. */
static bool has_exact_bounds(const struct goroutine *system)
{
	uint64_t size = system->high - system->low;

	return size <= MAX_OWN_SYSTEM_STACK_BYTES && powerof2(size);
}

uint64_t go_threads_bound(struct go_threads *threads, const struct snapshot *snapshot)
{
	uint64_t sp = snapshot_sp(snapshot);

	observe(threads, snapshot);
	threads->seen = snapshot;
	if (goroutine_holds(&threads->current, sp))
		return threads->current.high;
	if (goroutine_holds(&threads->signal, sp))
		return threads->signal.high;
	if (goroutine_holds(&threads->system, sp) && has_exact_bounds(&threads->system))
		return threads->system.high;
	return 0;
}

static void copy_range(struct snapshot *snapshot, uint64_t start, uint64_t limit)
{
	const struct snapshot_chunk *chunk = snapshot_chunk_at(snapshot, start);

	if (start < limit && !(chunk && chunk->address + chunk->size >= limit))
		runtime_copy_chunk(snapshot, start, MIN(limit - start, STACK_MAX_BYTES));
}

static void copy_system_stack(const struct goroutine *system, struct snapshot *snapshot,
			      uint64_t sp)
{
	uint64_t limit = goroutine_holds(system, sp) ? system->high : sp;

	/* Above the bound may be the frames of a thread that C started. */
	if (!has_exact_bounds(system) && system->high - system->low <= MAX_OWN_SYSTEM_STACK_BYTES)
		limit += FOREIGN_STACK_BYTES;
	copy_range(snapshot, sp, MAX(limit, sp + 1));
}

/* A stale return address only costs a needless copy. */
static bool may_be_in_callback(const struct go_threads *threads, const struct snapshot *snapshot,
			       uint64_t sp)
{
	const struct snapshot_chunk *chunk = snapshot_chunk_at(snapshot, sp);
	uint64_t size = threads->callback_limit - threads->callback;

	if (!size || !chunk)
		return false;

	const uint8_t *bytes = (const uint8_t *)snapshot->bytes.bytes + chunk->offset;

	for (size_t at = sp - chunk->address; at + sizeof(sp) <= chunk->size; at += sizeof(sp)) {
		if (go_word(bytes, at) - threads->callback < size)
			return true;
	}
	return snapshot->registers.pc - threads->callback < size ||
	       (snapshot->arch->link_register >= 0 &&
		snapshot->registers.values[snapshot->arch->link_register] - threads->callback <
			size);
}

static void copy_callers_in_c(struct go_threads *threads, struct snapshot *snapshot)
{
	struct memory *memory = &threads->live.memory;
	uint64_t g;

	if (threads->system.high || (memory_read_u64(memory, threads->current.m + M_G0, &g) &&
				     goroutine_read(memory, threads->layout, g, &threads->system)))
		copy_system_stack(&threads->system, snapshot, threads->system.saved_sp);
}

/* Where the goroutine left its stack. For a call of the vDSO only the frame pointer knows. */
static uint64_t lowest_in_use(const struct goroutine *current, const struct snapshot *snapshot)
{
	enum {
		MAX_WHOLE_BYTES = 16 << 10,
		VDSO_CALLER_BYTES = 256,
	};
	uint64_t fp = snapshot->registers.values[snapshot->arch->frame_pointer];

	if (current->high - current->low <= MAX_WHOLE_BYTES || !snapshot->chunks.count)
		return current->low;

	uint64_t lowest =
		goroutine_holds(current, current->saved_sp) ? current->saved_sp : current->high;

	for (int i = 0; i < 8 && !goroutine_holds(current, fp); i++) {
		if (!snapshot_read_word(snapshot, fp, &fp))
			break;
	}
	if (goroutine_holds(current, fp))
		lowest = MIN(lowest, MAX(fp - VDSO_CALLER_BYTES, current->low));
	return lowest == current->high ? current->low : lowest;
}

void go_threads_capture(struct go_threads *threads, struct snapshot *snapshot)
{
	const struct goroutine *current = &threads->current;
	uint64_t sp = snapshot_sp(snapshot);

	if (threads->seen != snapshot)
		observe(threads, snapshot);
	threads->seen = NULL;
	if (goroutine_holds(&threads->signal, sp) && snapshot->chunks.count &&
	    machine_find_interrupted_sp(snapshot, snapshot->chunks.items, sp, &sp) &&
	    !goroutine_holds(current, sp))
		copy_system_stack(&threads->system, snapshot, sp);
	if (!goroutine_holds(current, sp))
		sp = lowest_in_use(current, snapshot);
	copy_range(snapshot, sp, current->high);
	if (current->high && may_be_in_callback(threads, snapshot, sp))
		copy_callers_in_c(threads, snapshot);

	struct go_context context = { *current, threads->system.saved_sp };

	buffer_add(&snapshot->extra, &context, sizeof(context));
}

void go_threads_deinit(struct go_threads *threads)
{
	map_deinit(&threads->ms);
	prefetch_deinit(&threads->prefetch);
}
