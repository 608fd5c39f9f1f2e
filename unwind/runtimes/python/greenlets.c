#include "unwind/runtimes/python/greenlets.h"

#include "base/clock.h"

#define TYPES_KEEP_NS (250 * NS_PER_MS)

enum {
	MAX_TYPES = 1024,
	INLINE_TOP_OFFSET = 72,
	STATE_POINTER = 16, /* From the end of the header. */
	/* The state is a C++ object, which differs with the release and the Python. */
	FIRST_TOP_OFFSET = 80,
	LAST_TOP_OFFSET = 136,
	LAST_OWNER_OFFSET = 256,
};

static void find_types(struct greenlets *greenlets, struct reader *reader, uint64_t base)
{
	address_list *types = &greenlets->types;
	entry_list entries = { 0 };

	types->count = 0;
	vec_push(types, base);
	for (size_t i = 0; i < types->count; i++) {
		dict_read(reader, object_field(reader, types->items[i], TYPE_SUBCLASSES), &entries);
		vec_each(entry, &entries) {
			uint64_t type = object_field(reader, entry->value, WEAK_REFERENT);

			/* A dead reference leads to None, whose size is far below a class's. */
			if (type && types->count < MAX_TYPES &&
			    object_field(reader, object_type(reader, type), TYPE_BASIC_SIZE) >
				    TYPE_SUBCLASSES)
				vec_push(types, type);
		}
	}
	vec_deinit(&entries);
	vec_sort(types, compare_addresses);
	greenlets->is_inline = object_field(reader, base, TYPE_BASIC_SIZE) > INLINE_TOP_OFFSET;
}

bool greenlets_find(struct greenlets *greenlets, struct reader *reader, pid_t tid,
		    int64_t deadline_ns)
{
	if (clock_now_ns() >= greenlets->types_expire_ns) {
		uint64_t module = import_find(&greenlets->module, reader, main_interpreter(reader),
					      "greenlet");
		uint64_t base = module_get(reader, module, "greenlet");

		if (base)
			find_types(greenlets, reader, base);
		greenlets->types_expire_ns = clock_now_ns() + TYPES_KEEP_NS;
	}
	if (!greenlets->types.count)
		return true;
	heap_search_continue(&greenlets->search, tid, &greenlets->types, deadline_ns);
	return greenlets->search.is_complete;
}

size_t greenlets_count(const struct greenlets *greenlets)
{
	return greenlets->search.places.count;
}

static uint64_t frame_at(struct reader reader, uint64_t slot)
{
	uint64_t frame = read_word(&reader, slot);

	return object_type(&reader, frame) == reader.binary->frame_type ? frame : 0;
}

/* A greenlet that runs, has not begun or has ended has none. */
static uint64_t top_frame(struct greenlets *greenlets, struct reader *reader, uint64_t object)
{
	if (greenlets->is_inline)
		return frame_at(*reader, object + INLINE_TOP_OFFSET);

	uint64_t state = object_field(reader, object, STATE_POINTER);
	bool points_back = false;

	if (!state || state % 8)
		return 0;
	if (greenlets->top_offset)
		return frame_at(*reader, state + greenlets->top_offset);
	/* A word that only looks like a greenlet must not teach the offset. */
	for (uint64_t offset = 0; offset <= LAST_OWNER_OFFSET; offset += 8)
		points_back |= read_word(reader, state + offset) == object;
	for (uint64_t offset = FIRST_TOP_OFFSET; points_back && offset <= LAST_TOP_OFFSET;
	     offset += 8) {
		if (frame_at(*reader, state + offset)) {
			greenlets->top_offset = offset;
			return frame_at(*reader, state + offset);
		}
	}
	return 0;
}

enum task_result greenlets_read(struct greenlets *greenlets, struct reader *reader, size_t index,
				python_frame_list *frames, struct buffer *name)
{
	const struct python_layout *layout = reader->layout;
	const address_list *types = &greenlets->types;
	uint64_t object = greenlets->search.places.items[index] + 8 - layout->header_bytes;
	uint64_t type = object_type(reader, object);

	if (!bsearch(&type, types->items, types->count, sizeof(type), compare_addresses))
		return TASK_NOT_PARKED;

	uint64_t frame = top_frame(greenlets, reader, object);

	if (!frame)
		return TASK_NOT_PARKED;
	reader->failed = false;
	if (layout->frame_object_frame)
		frame = read_word(reader, frame + layout->frame_object_frame);
	type_add_name(reader, type, name);
	buffer_printf(name, " at %#llx", (unsigned long long)object);
	return chain_read_parked(reader, frame, frames) == WALK_COMPLETE && frames->count
		       ? TASK_FRAMES
		       : TASK_CHANGED;
}

void greenlets_deinit(struct greenlets *greenlets)
{
	vec_deinit(&greenlets->types);
	heap_search_deinit(&greenlets->search);
}
