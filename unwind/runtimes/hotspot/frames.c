#include "unwind/runtimes/hotspot/frames.h"

#include "unwind/snapshot_memory.h"

enum {
	/* In an interpreted frame, counted down from the frame pointer. */
	CALLER_SP_BYTES = 8,
	METHOD_BYTES = 24,

	RECORD_BYTES = 16, /* A saved frame pointer and a return address. */
	STACK_ALIGNMENT = 16,
	CREDIBLE_DEPTH = 6,
	MAX_CONTINUATION_BYTES = 4096,
};

uint64_t trail_word(const struct trail *trail, uint64_t address)
{
	uint64_t word;

	return snapshot_read_word(trail->walk->snapshot, address, &word) ? word : 0;
}

uint64_t trail_pc(const struct trail *trail, uint64_t address)
{
	return trail_word(trail, address) & ~trail->walk->snapshot->signature_mask;
}

struct frame frame_above(const struct trail *trail, uint64_t limit)
{
	return (struct frame){ trail_pc(trail, limit - 8), limit,
			       trail_word(trail, limit - RECORD_BYTES) };
}

/* This slot and the next are not in every table. */
uint64_t frame_wrapper_slot(const struct trail *trail, const struct frame *frame)
{
	return frame->fp - (trail->code->arch == &arch_aarch64 ? 64 : 48);
}

static uint64_t bytecode_slot(const struct code *code, uint64_t fp)
{
	uint64_t words = code->tables->major_version == 8 ? 7 : code->arch == &arch_aarch64 ? 9 : 8;

	return fp - 8 * words;
}

bool frame_inspect_interpreted(const struct trail *trail, const struct frame *frame,
			       uint64_t pointer, struct activity *activity)
{
	struct code *code = trail->code;
	uint64_t slot = bytecode_slot(code, frame->fp), saved = trail_word(trail, slot);

	if (slot < frame->sp || slot > frame->fp)
		return false;

	const struct method *method =
		method_find(code, trail_word(trail, frame->fp - METHOD_BYTES), code->snapshot_ns);

	if (!method || code_is_ambiguous(code, method->replaced_ns))
		return false;

	/* A native method has 0, and JDK 8 stores an index during a collection. */
	uint64_t index = saved >= method->bytecodes ? saved - method->bytecodes : saved;

	if (index > method->bytecode_size)
		return false;
	activity->method = method;
	activity->index = pointer - method->bytecodes < method->bytecode_size
				  ? pointer - method->bytecodes
				  : index;
	return true;
}

bool frame_inspect(const struct trail *trail, const struct frame *frame, struct activity *out)
{
	const struct site *site = site_find(trail->code, frame->pc, true);

	*out = (struct activity){ .site = site };
	if (!site)
		return false;

	const struct blob *blob = site->blob;

	if (blob->kind == BLOB_INTERPRETER)
		return frame_inspect_interpreted(trail, frame, 0, out);
	if (frame->pc != blob->deopt_handlers[0] && frame->pc != blob->deopt_handlers[1])
		return true;
	/* The frame will be deoptimized on return, and keeps its true return address itself. */
	out->site =
		site_find(trail->code, trail_pc(trail, frame->sp + blob->original_pc_offset), true);
	return out->site && out->site->blob == blob;
}

struct frame frame_caller(const struct trail *trail, const struct frame *frame,
			  const struct blob *blob)
{
	if (blob->kind != BLOB_INTERPRETER)
		return frame_above(trail, frame->sp + blob->frame_bytes);

	struct frame caller = frame_above(trail, frame->fp + RECORD_BYTES);

	/* The interpreter extends its caller's frame, to make room for local variables. */
	caller.sp = MAX(caller.sp, trail_word(trail, frame->fp - CALLER_SP_BYTES));
	return caller;
}

static bool is_entry(const struct trail *trail, const struct frame *frame)
{
	uint64_t slot = frame_wrapper_slot(trail, frame), wrapper = trail_word(trail, slot);

	return frame->pc == trail->call_stub_return && slot >= frame->sp && wrapper > frame->fp &&
	       snapshot_chunk_at(trail->walk->snapshot, wrapper);
}

static bool is_whole(const struct frame *frame, const struct site *site)
{
	const struct blob *blob = site->blob;

	return blob->kind == BLOB_INTERPRETER ||
	       (site->is_resumable && blob->frame_bytes &&
		(blob->kind != BLOB_METHOD || frame->sp % STACK_ALIGNMENT == 0));
}

/* No call leads there: it fetches more of a virtual thread's frames from the heap. */
static bool is_return_barrier(const struct trail *trail, const struct site *site)
{
	return site->blob->kind == BLOB_ROUTINES && !site->is_resumable &&
	       trail->code->tables->major_version >= 19;
}

static bool is_upcall(const struct trail *trail, const struct frame *frame, const struct site *site)
{
	return site->blob->kind == BLOB_UPCALL && site->is_resumable && frame->fp >= frame->sp &&
	       trail_word(trail, frame->fp + 8);
}

bool frame_is_credible(const struct trail *trail, struct frame frame)
{
	struct activity activity;

	for (int depth = 0; depth < CREDIBLE_DEPTH; depth++) {
		if (frame.pc == trail->call_stub_return)
			return is_entry(trail, &frame);
		if (!frame_inspect(trail, &frame, &activity))
			return false;
		if (is_return_barrier(trail, activity.site) ||
		    is_upcall(trail, &frame, activity.site))
			return true;
		if (!is_whole(&frame, activity.site))
			return false;
		frame = frame_caller(trail, &frame, activity.site->blob);
	}
	return true;
}

bool frame_search(const struct trail *trail, uint64_t start, uint64_t limit, struct frame *out)
{
	for (uint64_t slot = start; slot < limit; slot += 8) {
		struct frame frame = frame_above(trail, slot + 8);
		const struct site *site = site_find(trail->code, frame.pc, true);

		if (site && !is_return_barrier(trail, site) && frame_is_credible(trail, frame)) {
			*out = frame;
			return true;
		}
	}
	return false;
}

static bool add_scope(const struct trail *trail, struct language_frame *shown, struct scope scope)
{
	shown->name = scope.method->name;
	shown->file = scope.method->file;
	shown->start_line = scope.method->start_line;
	shown->line = scope.line;
	return runtime_add_frame(trail->walk, shown);
}

bool frame_add(const struct trail *trail, const struct frame *frame, uint64_t address,
	       const struct activity *activity)
{
	const struct site *site = activity->site;
	const struct method *method = activity->method;
	struct language_frame shown = { .name = site->blob->name,
					.address = address,
					.sp = frame->sp };

	if (method)
		return add_scope(trail, &shown,
				 (struct scope){ method, method_line(trail->code->tables, method,
								     activity->index) });
	for (size_t i = 0; i < site->scope_count; i++) {
		shown.is_inlined = i + 1 < site->scope_count;
		if (!add_scope(trail, &shown, site->scopes[i]))
			return false;
	}
	return site->scope_count || runtime_add_frame(trail->walk, &shown);
}

bool frame_add_gap(const struct trail *trail, uint64_t sp)
{
	return runtime_add_frame(trail->walk,
				 &(struct language_frame){ .name = FRAME_GAP, .sp = sp });
}

static enum step_result give_up(const struct trail *trail, const struct frame *frame,
				enum walk_end end)
{
	bool is_copied = snapshot_chunk_at(trail->walk->snapshot, frame->sp);

	trail->walk->stack->end = is_copied ? end : WALK_UNREADABLE;
	return STEP_ENDED;
}

/* The call stub's frame is given the sp of its wrapper's slot, where anchors.c looks for that. */
static enum step_result leave_by_call_stub(const struct trail *trail, struct frame *frame)
{
	struct language_frame shown = { .name = "[call_stub]",
					.address = frame->pc - 1,
					.sp = frame_wrapper_slot(trail, frame) };

	if (!is_entry(trail, frame))
		return give_up(trail, frame, WALK_UNREADABLE);
	*frame = frame_above(trail, frame->fp + RECORD_BYTES);
	return runtime_add_frame(trail->walk, &shown) ? STEP_MOVED : STEP_ENDED;
}

enum step_result frames_follow(const struct trail *trail, struct frame *frame)
{
	struct activity activity;

	while (frame->pc != trail->call_stub_return) {
		if (!frame_inspect(trail, frame, &activity))
			return give_up(trail, frame, WALK_CHANGED);
		if (is_return_barrier(trail, activity.site)) {
			if (!frame_search(trail, frame->sp, frame->sp + MAX_CONTINUATION_BYTES,
					  frame))
				return give_up(trail, frame, WALK_NO_RULE);
			if (!frame_add_gap(trail, frame->sp))
				return STEP_ENDED;
			continue;
		}

		bool is_last = is_upcall(trail, frame, activity.site);

		if (!is_last && !is_whole(frame, activity.site))
			return give_up(trail, frame, WALK_NO_RULE);
		if (!frame_add(trail, frame, frame->pc - 1, &activity))
			return STEP_ENDED;
		if (is_last) {
			*frame = frame_above(trail, frame->fp + RECORD_BYTES);
			return STEP_MOVED;
		}
		*frame = frame_caller(trail, frame, activity.site->blob);
	}
	return leave_by_call_stub(trail, frame);
}
