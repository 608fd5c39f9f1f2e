#include "unwind/runtimes/python/chain.h"

enum {
	MAX_FRAME_BYTES = 128,
	MAX_DEPTH = STACK_MAX_FRAMES / 2,
	FIRST_SHIM_OWNER = 3,
	TAG_BITS = 3,
};

struct link {
	struct python_frame frame;
	uint64_t previous;
	bool is_shim; /* From 3.12 on, each call of the evaluator starts with one, on the C stack.
		       */
};

static bool read_link(struct reader *reader, uint64_t address, struct link *link)
{
	const struct python_layout *layout = reader->layout;
	size_t size = MAX(layout->frame_instruction + 8, layout->frame_owner + 1);
	uint8_t bytes[MAX_FRAME_BYTES];

	if (address % 8 || !read_bytes(reader, address, bytes, size))
		return false;
	*link = (struct link){
		.frame.code = word_at(bytes, layout->frame_code) & ~(uint64_t)TAG_BITS,
		.frame.instruction = layout->code_bytecode
					     ? word_at(bytes, layout->frame_instruction)
					     : (uint64_t)int_at(bytes, layout->frame_instruction),
		.frame.copy = layout->frame_copy ? (uint32_t)int_at(bytes, layout->frame_copy) : 0,
		.previous = word_at(bytes, layout->frame_previous),
		.is_shim = layout->minor >= 12 && bytes[layout->frame_owner] >= FIRST_SHIM_OWNER,
	};
	/* Up to 3.10 a frame is an object. */
	return layout->code_bytecode || word_at(bytes, 8) == reader->binary->frame_type;
}

bool chain_read_one(struct reader *reader, uint64_t frame, python_frame_list *frames)
{
	struct link link;

	if (!read_link(reader, frame, &link) || link.is_shim)
		return false;
	vec_push(frames, link.frame);
	return true;
}

static void mark(python_frame_list *frames, size_t first, uint64_t marker)
{
	for (size_t i = first; i < frames->count; i++)
		frames->items[i].marker = marker;
}

/* Reads up to the frame `end`, which is left out. */
static enum walk_end read_until(struct reader *reader, uint64_t frame, uint64_t end,
				python_frame_list *frames, size_t *steps)
{
	size_t unmarked = frames->count;
	uint64_t landmark = 0;
	struct link link;

	for (size_t count = 1; frame != end; frame = link.previous, count++) {
		if (++*steps > 2 * (size_t)MAX_DEPTH || frames->count >= MAX_DEPTH)
			return WALK_TOO_DEEP;
		if (!frame || frame == landmark || !read_link(reader, frame, &link))
			return WALK_CHANGED;
		if (!(count & (count - 1)))
			landmark = frame; /* A loop comes back to this. */
		if (!link.is_shim) {
			vec_push(frames, link.frame);
			continue;
		}
		mark(frames, unmarked, frame);
		unmarked = frames->count;
	}
	return WALK_COMPLETE;
}

enum walk_end chain_read_parked(struct reader *reader, uint64_t frame, python_frame_list *frames)
{
	size_t steps = 0;

	return read_until(reader, frame, 0, frames, &steps);
}

/*
 * Each call of the evaluator has a cframe, whose frames end where those of the next one begin. That
 * also catches a cframe that has been linked in, but still holds what an earlier call left there.
 */
static enum walk_end read_cframes(struct reader *reader, uint64_t cframe, python_frame_list *frames)
{
	const struct python_layout *layout = reader->layout;
	uint64_t frame = read_word(reader, cframe + layout->cframe_frame);
	enum walk_end end = WALK_COMPLETE;

	for (size_t steps = 0; frame && end == WALK_COMPLETE;) {
		uint64_t older = read_word(reader, cframe + layout->cframe_previous);
		uint64_t older_frame = older ? read_word(reader, older + layout->cframe_frame) : 0;
		size_t first = frames->count;

		if (reader->failed || ++steps > 2 * (size_t)MAX_DEPTH + 1)
			return WALK_CHANGED;
		end = read_until(reader, frame, older_frame, frames, &steps);
		mark(frames, first, cframe);
		cframe = older;
		frame = older_frame;
	}
	return reader->failed ? WALK_CHANGED : end;
}

enum walk_end chain_read_thread(struct reader *reader, uint64_t thread_frame,
				python_frame_list *frames)
{
	if (reader->layout->cframe_previous && thread_frame)
		return read_cframes(reader, thread_frame, frames);
	return chain_read_parked(reader, thread_frame, frames);
}
