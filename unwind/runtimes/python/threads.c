#include "unwind/runtimes/python/threads.h"

#include "base/clock.h"

#define REBUILD_NS NS_PER_S /* A list that changed while it was read may have hidden a state. */

enum {
	MAX_STATE_BYTES = 288,
	MAX_STATES = 32768,
	SPARE_STATES = 64,
};

/* Where a pthread_t has the thread's id: in glibc, musl, and older musl. */
static const int x86_64_tid_offsets[] = { 720, 48, 56, 0 };
static const int aarch64_tid_offsets[] = { 208, 32, 0 };

struct search {
	struct thread_index *index;
	struct reader *reader;
	pid_t tid;
	struct thread_states *found;
	struct thread_state idle;
};

/* False if there is no longer a state of its interpreter at its address. */
static bool read_state(const struct search *search, struct thread_state *state, uint64_t *next_out)
{
	struct reader reader = reader_of(search->reader->binary, search->reader->memory);
	const struct python_layout *layout = reader.layout;
	uint8_t bytes[MAX_STATE_BYTES];

	if (!read_bytes(&reader, state->address, bytes, layout->thread_serial + sizeof(uint64_t)) ||
	    word_at(bytes, layout->thread_interpreter) != state->interpreter)
		return false;

	uint64_t pthread = word_at(bytes, layout->thread_pthread);

	if (pthread != state->pthread || !state->is_settled)
		state->tid = pthread ? read_int(&reader, pthread + search->index->tid_offset) : 0;
	state->pthread = pthread;
	state->serial = word_at(bytes, layout->thread_serial);
	state->frame = word_at(bytes, layout->thread_frame);
	/* Without a frame, the cframe is one inside the state. */
	if (layout->cframe_previous && state->frame - state->address < 2 * (size_t)MAX_STATE_BYTES)
		state->frame = 0;
	state->is_settled |= state->frame != 0;
	*next_out = word_at(bytes, layout->thread_next);
	return true;
}

static bool refresh(const struct search *search, struct thread_state *state)
{
	uint64_t serial = state->serial, next;

	if (read_state(search, state, &next) && state->serial == serial)
		return true;
	*state = (struct thread_state){ .is_settled = true };
	return false;
}

/* A new state goes to the head of the list, so the search ends at the first known one. */
static void add_new_states(const struct search *search, uint64_t interpreter)
{
	struct thread_index *index = search->index;
	size_t first = index->states.count;
	uint64_t next = read_word(search->reader,
				  interpreter + search->reader->layout->interpreter_threads);

	while (next) {
		struct thread_state state = { .address = next, .interpreter = interpreter };

		if (index->states.count >= MAX_STATES || !read_state(search, &state, &next))
			return; /* None is marked as known, so the next search starts again. */
		if (map_get(&index->serials, state.address) == state.serial + 1)
			break;
		vec_push(&index->states, state);
	}
	for (size_t i = first; i < index->states.count; i++)
		map_put(&index->serials, index->states.items[i].address,
			index->states.items[i].serial + 1);
}

static void collect(struct search *search, uint64_t interpreter, bool with_unsettled)
{
	struct thread_states *found = search->found;

	vec_each(state, &search->index->states) {
		if (state->interpreter != interpreter ||
		    (state->tid != search->tid && (state->is_settled || !with_unsettled)) ||
		    !refresh(search, state) || state->tid != search->tid)
			continue;
		if (!state->frame)
			search->idle = *state;
		if (state->frame && found->count < MAX_STATES_A_THREAD) {
			found->items[found->count++] = *state;
			return;
		}
	}
}

static void search_interpreters(struct search *search)
{
	struct reader *reader = search->reader;
	uint64_t interpreter =
		read_word(reader, reader->binary->runtime + reader->layout->runtime_interpreters);

	for (int i = 0; interpreter && i < MAX_INTERPRETERS; i++) {
		size_t before = search->found->count;

		collect(search, interpreter, false);
		if (search->found->count == before) {
			add_new_states(search, interpreter);
			collect(search, interpreter, true);
		}
		interpreter = read_word(reader, interpreter + reader->layout->interpreter_next);
	}
}

static void forget(struct thread_index *index)
{
	index->states.count = 0;
	map_clear(&index->serials);
}

/* The right offset is the one at which some state has this thread's id. */
static void learn_tid_offset(struct search *search, const struct arch *arch)
{
	struct thread_index *index = search->index;
	const int *offset = arch == &arch_aarch64 ? aarch64_tid_offsets : x86_64_tid_offsets;

	for (; *offset; offset++) {
		forget(index);
		index->tid_offset = *offset;
		search_interpreters(search);
		if (search->found->count || search->idle.address)
			return;
	}
	index->tid_offset = 0;
}

void thread_index_find(struct thread_index *index, struct reader *reader, const struct arch *arch,
		       pid_t tid, struct thread_states *found_out)
{
	struct search search = { index, reader, tid, found_out, { 0 } };
	bool is_stale = index->states.count > index->rebuild_count;

	found_out->count = 0;
	if (!index->tid_offset) {
		learn_tid_offset(&search, arch);
	} else {
		search_interpreters(&search);
		is_stale |= !found_out->count && clock_now_ns() - index->rebuilt_ns > REBUILD_NS;
	}
	if (is_stale && index->tid_offset) {
		forget(index);
		found_out->count = 0;
		search_interpreters(&search);
		index->rebuilt_ns = clock_now_ns();
		index->rebuild_count = MIN(2 * index->states.count + SPARE_STATES, MAX_STATES - 1);
	}
	if (!found_out->count && search.idle.address)
		found_out->items[found_out->count++] = search.idle;
}

void thread_index_deinit(struct thread_index *index)
{
	vec_deinit(&index->states);
	map_deinit(&index->serials);
}

uint64_t main_interpreter(struct reader *reader)
{
	uint64_t next =
		read_word(reader, reader->binary->runtime + reader->layout->runtime_interpreters);
	uint64_t interpreter = 0;

	for (int i = 0; next && i < MAX_INTERPRETERS; i++) {
		interpreter = next;
		next = read_word(reader, interpreter + reader->layout->interpreter_next);
	}
	return interpreter;
}
