#include "unwind/runtimes/python/capture.h"

#include "base/clock.h"

#define ID_KEEPS_NS NS_PER_S /* The kernel gives no id to a second thread sooner. */

enum {
	MAX_HABITS = 16384,
	MAX_HABIT_RANGES = 512,
	USES_A_REVIEW = 16,
};

struct habit {
	pid_t inner_tid;
	int64_t used_ns;
	range_list ranges;
	unsigned uses;
	bool is_settled; /* The ranges served the last capture in full, and had nothing to spare. */
};

/* Cframes and shims are on the stack, which has been copied already. */
struct stopped_memory {
	struct memory memory;
	const struct snapshot *snapshot;
	struct memory *heap;
};

static size_t read_stopped(struct memory *memory, uint64_t address, void *bytes_out, size_t size)
{
	struct stopped_memory *stopped = CONTAINER_OF(memory, struct stopped_memory, memory);
	const struct snapshot_chunk *stack = stopped->snapshot->chunks.items;
	uint64_t skipped = address - stack->address;

	if (skipped >= stack->size || size > stack->size - skipped)
		return stopped->heap->read(stopped->heap, address, bytes_out, size);
	memcpy(bytes_out, stopped->snapshot->bytes.bytes + stack->offset + skipped, size);
	return size;
}

static void forget_habits(struct capturer *capturer)
{
	map_each(slot, &capturer->habits) {
		vec_deinit(&((struct habit *)slot->pointer)->ranges);
		free(slot->pointer);
	}
	map_deinit(&capturer->habits);
}

static struct habit *habit_of(struct capturer *capturer, const struct runtime_process *process,
			      pid_t tid, int64_t now_ns)
{
	struct habit *habit = map_get_pointer(&capturer->habits, tid);

	if (!habit) {
		if (capturer->habits.count >= MAX_HABITS)
			forget_habits(capturer);
		habit = xcalloc(1, sizeof(*habit));
		map_put_pointer(&capturer->habits, tid, habit);
	}
	if (!habit->used_ns || now_ns - habit->used_ns > ID_KEEPS_NS)
		habit->inner_tid = runtime_inner_tid(process, tid);
	habit->used_ns = now_ns;
	return habit;
}

static bool is_collecting(struct reader reader, uint64_t interpreter)
{
	const struct python_layout *layout = reader.layout;
	uint64_t state = layout->interpreter_gc ? interpreter + layout->interpreter_gc
						: reader.binary->runtime;

	return read_int(&reader, state + layout->gc_collecting);
}

static void read_frames(struct capturer *capturer, struct reader *reader,
			const struct thread_states *states, struct python_capture *capture)
{
	for (size_t i = 0; i < states->count && capture->end == WALK_COMPLETE; i++) {
		const struct thread_state *state = &states->items[i];

		reader->failed = false;
		capture->interpreter = state->interpreter;
		capture->pthread = state->pthread;
		capture->serial = state->serial;
		capture->is_collecting |= is_collecting(*reader, state->interpreter);
		capture->end = chain_read_thread(reader, state->frame, &capturer->frames);
	}
	if (capture->end == WALK_CHANGED)
		capturer->frames.count = 0;
	capture->frame_count = capturer->frames.count;
}

static bool copy_new_codes(struct capturer *capturer, struct code_cache *codes,
			   struct reader *reader, struct buffer *out)
{
	code_cache_list_new(codes, &capturer->frames, &capturer->new_codes);
	if (!capturer->new_codes.count)
		return false;
	map_each(slot, &capturer->new_codes)
		code_record_add(reader, slot->key, out);
	map_clear(&capturer->new_codes);
	return true;
}

static void keep_habit(struct habit *habit, range_list *log)
{
	ranges_coalesce(log);
	habit->ranges.count = 0;
	for (size_t i = 0; i < MIN(log->count, MAX_HABIT_RANGES); i++)
		vec_push(&habit->ranges, log->items[i]);
	log->count = 0;
}

void capturer_run(struct capturer *capturer, struct code_cache *codes, struct snapshot *snapshot)
{
	struct live_memory live = live_memory_of(snapshot->tid);
	struct prefetch *prefetch = &capturer->prefetch;
	struct stopped_memory stopped = { { read_stopped }, snapshot, &prefetch->memory };
	struct reader reader = reader_of(codes->binary, &stopped.memory);
	int64_t now_ns = clock_now_ns();
	struct habit *habit = habit_of(capturer, codes->process, snapshot->tid, now_ns);
	struct python_capture capture;
	struct thread_states states;

	memset(&capture, 0, sizeof(capture));
	capture.time_ns = now_ns;
	prefetch_begin(prefetch, &live);
	vec_each(range, &habit->ranges)
		prefetch_want(prefetch, range->address, range->size);
	prefetch_fetch(prefetch);
	if (!habit->is_settled || ++habit->uses % USES_A_REVIEW == 0)
		prefetch->log = &capturer->log;

	capturer->frames.count = 0;
	thread_index_find(&capturer->index, &reader, snapshot->arch, habit->inner_tid, &states);
	read_frames(capturer, &reader, &states, &capture);
	capture.tid_address = capture.pthread + capturer->index.tid_offset;
	capture.inner_tid = habit->inner_tid;
	buffer_add(&snapshot->extra, &capture, offsetof(struct python_capture, frames));
	buffer_add(&snapshot->extra, capturer->frames.items,
		   capturer->frames.count * sizeof(struct python_frame));

	bool has_new_codes = copy_new_codes(capturer, codes, &reader, &snapshot->extra);

	habit->is_settled = !has_new_codes && !prefetch->pages.count;
	if (prefetch->log)
		keep_habit(habit, &capturer->log);
}

void capturer_deinit(struct capturer *capturer)
{
	forget_habits(capturer);
	thread_index_deinit(&capturer->index);
	prefetch_deinit(&capturer->prefetch);
	vec_deinit(&capturer->frames);
	vec_deinit(&capturer->log);
	map_deinit(&capturer->new_codes);
}
