#include "unwind/runtimes/python/asyncio.h"

#include "base/file.h"
#include "base/text.h"
#include "unwind/symbols/elf_file.h"

enum {
	MAX_TASKS = 1 << 20,
	MAX_THREADS = 4096,
	MAX_BASES = 16,
	MAX_TASK_BYTES = 320,
	MAX_AWAITS = STACK_MAX_FRAMES / 2,
	TAG_BITS = 3,
};

/* The words of the section ".AsyncioDebug". */
enum {
	WORD_TASK_NODE = 6,
	WORD_INTERPRETER_LIST = 8,
	WORD_THREAD_LIST = 12,
	DEBUG_WORDS,
};

static void read_weak_set(struct asyncio *asyncio, struct reader *reader)
{
	uint64_t count = object_field(reader, asyncio->weak_set, SET_MASK) + 1;
	uint64_t table = object_field(reader, asyncio->weak_set, SET_TABLE);

	if (reader->failed || count > 4 * (size_t)MAX_TASKS)
		return;

	struct slot {
		uint64_t key;
		int64_t hash; /* -1 marks one that was removed. */
	};
	AUTO_FREE struct slot *slots = xcalloc(count + 1, sizeof(*slots));

	if (!read_bytes(reader, table, slots, count * sizeof(*slots)))
		return;
	asyncio->references.count = 0;
	for (size_t i = 0; i < count; i++) {
		if (slots[i].key && slots[i].hash != -1)
			vec_push(&asyncio->references, slots[i].key);
	}
}

static void find_weak_set(struct asyncio *asyncio, struct reader *reader, uint64_t module)
{
	const char *name = reader->layout->minor <= 11 ? "_all_tasks" : "_scheduled_tasks";
	uint64_t slot = object_attribute_slot(reader, module_get(reader, module, name), "data");

	asyncio->weak_set = slot ? read_word(reader, slot) : 0;
	asyncio->set_module = module;
}

static bool read_list_offsets(struct asyncio *asyncio, const struct region *region)
{
	AUTO(elf_file_close) struct elf_file file = { 0 };
	AUTO(buffer_deinit) struct buffer words = { 0 };
	struct error ignored;

	if (!elf_file_open(&file, region->module->fd, &ignored) ||
	    !elf_file_read_section(&file, ".AsyncioDebug", 4096, &words) ||
	    words.size < DEBUG_WORDS * sizeof(uint64_t))
		return false;
	asyncio->node_offset = word_at(words.bytes, WORD_TASK_NODE * sizeof(uint64_t));
	asyncio->interpreter_list = word_at(words.bytes, WORD_INTERPRETER_LIST * sizeof(uint64_t));
	asyncio->thread_list = word_at(words.bytes, WORD_THREAD_LIST * sizeof(uint64_t));
	return true;
}

/* _asyncio is a library of its own in some builds, and part of the interpreter in others. */
static void find_list_offsets(struct asyncio *asyncio, const struct layout *layout)
{
	uint64_t key = layout->regions.count;

	vec_each(region, &layout->regions)
		key = hash_combine(key, region->serial);
	if (key == asyncio->searched_layout)
		return;
	asyncio->searched_layout = key;
	vec_each(region, &layout->regions) {
		const char *name = path_basename(region->path);

		if (region->module &&
		    (region->is_program || text_starts_with(name, "_asyncio.") ||
		     text_starts_with(name, "libpython")) &&
		    read_list_offsets(asyncio, region))
			return;
	}
}

/* Returns false if the list changed, so that it did not lead back to its head. */
static bool read_list(struct asyncio *asyncio, struct reader *reader, uint64_t head)
{
	uint64_t node = read_word(reader, head), landmark = 0;

	for (size_t steps = 1; node != head; steps++) {
		if (!node || node == landmark || asyncio->listed.count >= MAX_TASKS)
			return !node && steps == 1;
		if (!(steps & (steps - 1)))
			landmark = node; /* A loop that leaves out the head comes back to this. */
		vec_push(&asyncio->listed, node - asyncio->node_offset);
		node = read_word(reader, node);
	}
	return true;
}

static bool read_lists(struct asyncio *asyncio, struct reader *reader, uint64_t interpreter)
{
	const struct python_layout *layout = reader->layout;
	uint64_t thread = read_word(reader, interpreter + layout->interpreter_threads);

	asyncio->listed.count = 0;

	bool is_whole = read_list(asyncio, reader, interpreter + asyncio->interpreter_list);

	for (int i = 0; thread && i < MAX_THREADS; i++) {
		is_whole &= read_list(asyncio, reader, thread + asyncio->thread_list);
		thread = read_word(reader, thread + layout->thread_next);
	}
	return is_whole;
}

bool asyncio_find(struct asyncio *asyncio, struct reader *reader, const struct layout *layout)
{
	uint64_t interpreter = main_interpreter(reader);
	uint64_t module = import_find(&asyncio->tasks_module, reader, interpreter, "asyncio.tasks");

	if (!module) {
		asyncio->references.count = asyncio->listed.count = 0;
		return true;
	}
	if (!asyncio->weak_set || asyncio->set_module != module)
		find_weak_set(asyncio, reader, module);
	if (asyncio->weak_set)
		read_weak_set(asyncio, reader);
	if (reader->layout->minor >= 14 && !asyncio->node_offset)
		find_list_offsets(asyncio, layout);
	return !asyncio->node_offset || read_lists(asyncio, reader, interpreter);
}

size_t asyncio_count(const struct asyncio *asyncio)
{
	return asyncio->references.count + asyncio->listed.count;
}

static bool is_resumable(const struct reader *reader, uint64_t type)
{
	const struct python_binary *binary = reader->binary;

	return type == binary->coroutine_type || type == binary->generator_type ||
	       type == binary->async_generator_type;
}

/* The frame of a coroutine or generator; 0 unless it has begun and is not running. */
static uint64_t suspended_frame(struct reader *reader, uint64_t object)
{
	const struct python_layout *layout = reader->layout;
	uint64_t frame = object + layout->generator_frame;

	if (layout->generator_state) {
		int8_t state = read_byte(reader, object + layout->generator_state);

		return state >= layout->state_suspended && state < 0 ? frame : 0;
	}
	frame = read_word(reader, frame);
	if (!frame)
		return 0;
	if (layout->frame_state)
		return read_byte(reader, frame + layout->frame_state) == layout->state_suspended
			       ? frame
			       : 0;
	return read_word(reader, frame + layout->frame_top) &&
			       read_int(reader, frame + layout->frame_instruction) >= 0
		       ? frame
		       : 0;
}

/* What a suspended frame awaits is on top of its value stack. */
static uint64_t top_of_stack(struct reader *reader, uint64_t frame, uint64_t code)
{
	const struct python_layout *layout = reader->layout;
	uint64_t slots = frame + layout->frame_slots, bottom, top;

	if (layout->minor <= 10)
		bottom = slots = read_word(reader, slots);
	else
		bottom = slots + sizeof(uint64_t) * read_int(reader, code + layout->code_locals);
	if (layout->minor <= 9 || layout->minor >= 14)
		top = read_word(reader, frame + layout->frame_top);
	else
		top = slots + sizeof(uint64_t) * read_int(reader, frame + layout->frame_top);
	return top > bottom ? read_word(reader, top - sizeof(uint64_t)) & ~(uint64_t)TAG_BITS : 0;
}

/* Looks through the objects that `async for` and __await__ put around the real thing. */
static uint64_t unwrap(struct reader *reader, uint64_t object)
{
	AUTO(buffer_deinit) struct buffer name = { 0 };
	uint64_t type = object_type(reader, object);

	if (!type || is_resumable(reader, type))
		return type ? object : 0;
	type_add_name(reader, type, &name);
	if (strcmp(buffer_text(&name), "coroutine_wrapper") != 0 &&
	    !text_starts_with(buffer_text(&name), "async_generator_a"))
		return 0;
	object = object_field(reader, object, 0);
	return is_resumable(reader, object_type(reader, object)) ? object : 0;
}

static void reverse(python_frame_list *frames)
{
	for (size_t i = 0; i < frames->count / 2; i++) {
		struct python_frame kept = frames->items[i];

		frames->items[i] = frames->items[frames->count - 1 - i];
		frames->items[frames->count - 1 - i] = kept;
	}
}

static enum task_result read_awaits(struct reader *reader, uint64_t object,
				    python_frame_list *frames)
{
	while (object) {
		uint64_t frame = suspended_frame(reader, object);

		/* What a suspended coroutine awaits is suspended too, unless the task has moved on.
		 */
		if (!frame)
			return frames->count ? TASK_CHANGED : TASK_NOT_PARKED;
		if (frames->count == MAX_AWAITS || !chain_read_one(reader, frame, frames))
			return TASK_CHANGED;

		uint64_t awaited = top_of_stack(reader, frame, vec_last(frames).code);

		if (!object_type(reader, awaited) &&
		    object_type(reader, object) == reader->binary->coroutine_type)
			return TASK_CHANGED;
		object = unwrap(reader, awaited);
	}
	reverse(frames);
	return reader->failed ? TASK_CHANGED : TASK_FRAMES;
}

/* A task may have ended since it was listed, and anything may be in its place. */
static bool is_task_type(struct reader *reader, uint64_t type)
{
	AUTO(buffer_deinit) struct buffer name = { 0 };

	for (int i = 0; type && i < MAX_BASES; i++) {
		name.size = 0;
		type_add_name(reader, type, &name);
		if (strcmp(buffer_text(&name), "Task") == 0)
			return true;
		type = object_field(reader, type, TYPE_BASE);
	}
	return false;
}

/* The fields of a task are in no header, and move between releases. Its coroutine gives itself
 * away. */
static uint64_t find_coroutine_slot(struct asyncio *asyncio, struct reader *reader, uint64_t task)
{
	uint64_t type = object_type(reader, task);

	if (!type)
		return 0;
	if (type == asyncio->task_type)
		return task + asyncio->coroutine_offset;
	if (!is_task_type(reader, type))
		return 0;

	uint64_t size = object_field(reader, type, TYPE_BASIC_SIZE);

	/* From the end, because an earlier field holds the result, which may be anything. */
	for (uint64_t offset = MIN(size, MAX_TASK_BYTES) & ~UINT64_C(7);
	     offset > (uint64_t)reader->layout->header_bytes;) {
		offset -= sizeof(uint64_t);
		if (is_resumable(reader, object_type(reader, read_word(reader, task + offset)))) {
			asyncio->task_type = type;
			asyncio->coroutine_offset = offset;
			return task + offset;
		}
	}
	return object_attribute_slot(reader, task, "_coro");
}

static void add_name(const struct asyncio *asyncio, struct reader *reader, uint64_t task,
		     struct buffer *out)
{
	struct reader own = reader_of(reader->binary, reader->memory);
	uint64_t slot = object_type(&own, task) == asyncio->task_type
				? task + asyncio->coroutine_offset + sizeof(uint64_t)
				: object_attribute_slot(&own, task, "_name");
	uint64_t name = read_word(&own, slot), type = object_type(&own, name);

	if (type == own.binary->string_type && string_add(&own, name, out))
		return;
	/* From 3.12 on the default name is only a number until someone asks. 3.7 has no names. */
	if (type == own.binary->long_type && object_field(&own, name, 0) >> 3 == 1)
		buffer_printf(out, "Task-%d",
			      read_int(&own, name + own.layout->header_bytes + sizeof(uint64_t)));
	else
		buffer_printf(out, "Task at %#llx", (unsigned long long)task);
}

enum task_result asyncio_read(struct asyncio *asyncio, struct reader *reader, size_t index,
			      python_frame_list *frames, struct buffer *name)
{
	size_t weak = asyncio->references.count;
	uint64_t task =
		index < weak ? object_field(reader, asyncio->references.items[index], WEAK_REFERENT)
			     : asyncio->listed.items[index - weak];
	uint64_t slot = find_coroutine_slot(asyncio, reader, task);
	uint64_t coroutine = slot ? unwrap(reader, read_word(reader, slot)) : 0;

	if (!coroutine)
		return TASK_NOT_PARKED;
	add_name(asyncio, reader, task, name);
	return read_awaits(reader, coroutine, frames);
}

void asyncio_deinit(struct asyncio *asyncio)
{
	vec_deinit(&asyncio->references);
	vec_deinit(&asyncio->listed);
}
