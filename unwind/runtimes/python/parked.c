#include "unwind/runtimes/python/parked.h"

#include "base/clock.h"

/* Tasks share most of their code, which is not read again for each. */
#define CODE_KEEPS_NS (200 * NS_PER_US)

enum {
	MAX_ATTEMPTS = 3
};

struct task_census parked_tasks_find(struct parked_tasks *tasks, struct code_cache *codes,
				     int64_t deadline_ns)
{
	struct runtime_process *process = codes->process;
	struct reader reader = reader_of(codes->binary, &tasks->prefetch.memory);

	for (int attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
		reader.failed = false;
		prefetch_begin(&tasks->prefetch, &process->live);
		if (asyncio_find(&tasks->asyncio, &reader, process->layout))
			break;
	}

	bool is_complete =
		greenlets_find(&tasks->greenlets, &reader, process->live.tid, deadline_ns);

	return (struct task_census){
		asyncio_count(&tasks->asyncio) + greenlets_count(&tasks->greenlets), is_complete
	};
}

static enum task_result read_once(struct parked_tasks *tasks, const struct python_binary *binary,
				  size_t index, python_frame_list *frames, struct buffer *name)
{
	struct reader reader = reader_of(binary, &tasks->prefetch.memory);
	size_t first_greenlet = asyncio_count(&tasks->asyncio);

	frames->count = name->size = 0;
	if (index < first_greenlet)
		return asyncio_read(&tasks->asyncio, &reader, index, frames, name);
	return greenlets_read(&tasks->greenlets, &reader, index - first_greenlet, frames, name);
}

static bool is_unchanged(struct parked_tasks *tasks, struct code_cache *codes, size_t index,
			 struct buffer *name)
{
	const python_frame_list *first = &tasks->frames;
	python_frame_list *again = &tasks->frames_again;

	prefetch_begin(&tasks->prefetch, &codes->process->live);
	vec_each(range, &tasks->log)
		prefetch_want(&tasks->prefetch, range->address, range->size);
	prefetch_fetch(&tasks->prefetch);
	return read_once(tasks, codes->binary, index, again, &tasks->name_again) == TASK_FRAMES &&
	       strcmp(buffer_text(name), buffer_text(&tasks->name_again)) == 0 &&
	       again->count == first->count &&
	       memcmp(again->items, first->items, first->count * sizeof(*first->items)) == 0;
}

static bool add_frames(const python_frame_list *frames, struct code_cache *codes,
		       struct runtime_walk *walk)
{
	walk->stack->frames.count = walk->stack->texts.size = 0;
	vec_each(frame, frames) {
		struct language_frame named;
		enum frame_verdict verdict = code_cache_name(codes, frame, &named);

		if (verdict == FRAME_TORN ||
		    (verdict == FRAME_NAMED && !runtime_add_frame(walk, &named)))
			return false;
	}
	return true;
}

enum task_result parked_tasks_read(struct parked_tasks *tasks, struct code_cache *codes,
				   size_t index, struct runtime_walk *walk)
{
	for (int attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
		prefetch_begin(&tasks->prefetch, &codes->process->live);
		tasks->log.count = 0;
		tasks->prefetch.log = &tasks->log;

		enum task_result result =
			read_once(tasks, codes->binary, index, &tasks->frames, &walk->stack->owner);

		if (result == TASK_NOT_PARKED)
			return result;
		if (result == TASK_FRAMES &&
		    code_cache_confirm(codes, &tasks->frames, clock_now_ns() - CODE_KEEPS_NS,
				       true) &&
		    add_frames(&tasks->frames, codes, walk) &&
		    is_unchanged(tasks, codes, index, &walk->stack->owner))
			return result;
	}
	return TASK_CHANGED;
}

void parked_tasks_deinit(struct parked_tasks *tasks)
{
	asyncio_deinit(&tasks->asyncio);
	greenlets_deinit(&tasks->greenlets);
	prefetch_deinit(&tasks->prefetch);
	vec_deinit(&tasks->frames);
	vec_deinit(&tasks->frames_again);
	vec_deinit(&tasks->log);
	buffer_deinit(&tasks->name_again);
}
