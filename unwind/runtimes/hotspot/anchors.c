#include "unwind/runtimes/hotspot/anchors.h"

#include "unwind/snapshot_memory.h"

enum {
	MAX_SPAN_BYTES = 512,
	COMPARED_BYTES = 128,
};

static struct frame read_frame(struct reader *reader, uint64_t anchor)
{
	return (struct frame){ .pc = read_field(reader, anchor, VM_ANCHOR_PC),
			       .sp = read_field(reader, anchor, VM_ANCHOR_SP),
			       .fp = read_field(reader, anchor, VM_ANCHOR_FP) };
}

struct anchor anchor_read(const struct tables *tables, struct memory *memory, uint64_t thread)
{
	uint64_t start = thread + vm_value(tables, VM_THREAD_ANCHOR);
	struct copy copy;
	struct reader reader = copy_reader(&copy, tables, memory, start, MAX_SPAN_BYTES);
	struct anchor anchor = { .thread = thread, .frame = read_frame(&reader, start) };

	anchor.is_deoptimizing = read_field(&reader, thread, VM_THREAD_DEOPTIMIZING);
	return anchor;
}

static bool is_unchanged(const struct trail *trail, uint64_t address)
{
	struct snapshot_memory copy = snapshot_memory_of(trail->walk->snapshot);
	char then[COMPARED_BYTES], now[COMPARED_BYTES];

	return memory_read(&copy.memory, address, then, sizeof(then)) &&
	       memory_read(&trail->code->live->memory, address, now, sizeof(now)) &&
	       memcmp(then, now, sizeof(now)) == 0;
}

struct anchor anchor_read_late(const struct trail *trail, uint64_t thread)
{
	const struct snapshot *snapshot = trail->walk->snapshot;
	struct anchor anchor = anchor_read(trail->code->tables, &trail->code->live->memory, thread);

	if (!is_unchanged(trail, anchor.frame.sp - 8))
		return (struct anchor){ 0 };
	anchor.is_doubtful = !snapshot->asleep || !is_unchanged(trail, snapshot_sp(snapshot));
	return anchor;
}

bool is_call_stub(const struct trail *trail, const struct raw_frame *frame)
{
	return frame->address == trail->call_stub_return - 1;
}

static struct frame wrapped_frame(const struct trail *trail, const struct raw_frame *call_stub)
{
	const struct tables *tables = trail->code->tables;
	struct snapshot_memory copy = snapshot_memory_of(trail->walk->snapshot);
	struct reader reader = { tables, &copy.memory, false };

	return read_frame(&reader,
			  trail_word(trail, call_stub->sp) + vm_value(tables, VM_WRAPPER_ANCHOR));
}

bool anchor_find(const struct trail *trail, const struct anchor *own, struct frame *frame_out)
{
	const struct raw_stack *stack = trail->walk->stack;
	struct frame frame = own->frame;
	uint64_t passed_sp = 0;

	for (size_t i = stack->frames.count; i--;) {
		const struct raw_frame *newer = &stack->frames.items[i];

		if (newer->is_named ? newer->runtime == trail->walk->runtime
				    : code_heaps_hold(&trail->code->heaps, newer->address))
			passed_sp = MAX(passed_sp, newer->sp);
		if (is_call_stub(trail, newer)) {
			frame = wrapped_frame(trail, newer);
			break;
		}
	}
	/* The JVM leaves the pc out where the call has pushed it. */
	frame.pc = frame.pc ?: trail_pc(trail, frame.sp - 8);
	*frame_out = frame;
	return frame.sp > passed_sp && code_heaps_hold(&trail->code->heaps, frame.pc) &&
	       snapshot_chunk_at(trail->walk->snapshot, frame.sp);
}
