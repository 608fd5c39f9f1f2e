/*
 * Nothing describes these frames. Each kind of code has a few places where its return address can
 * be, and the first that leads to credible callers is taken.
 */
#include "unwind/runtimes/hotspot/top.h"

enum {
	LAST_SP_BYTES = 16, /* Below an interpreted frame's pointer: not 0 during a call. */
	RECORD_BYTES = 16,
	MAX_SEARCH_BYTES = 4096,
	MAX_REGISTERS = 4,
	NONE = REGISTERS_MAX,
};

/* The registers of the interpreter and the adapters, by DWARF number. */
struct convention {
	uint8_t bytecode;
	uint8_t return_addresses[MAX_REGISTERS];
	uint8_t caller_sps[MAX_REGISTERS];
};

/* rax on entry, r13 on return and rdi on a native method's; r13, rbx and r11 likewise. */
static const struct convention x86_64 = { 13, { 0, 13, 5, NONE }, { 13, 3, 11, NONE } };

/* The caller's sp is in x19 or, in older versions, x13 on entry; in x9 or x20 on return. */
static const struct convention aarch64 = { 22, { 30, NONE, NONE, NONE }, { 19, 13, 9, 20 } };

struct top {
	const struct trail *trail;
	const struct arch *arch;
	const struct convention *convention;
	const struct position *position;
	struct frame frame, caller;
	struct activity activity;
	bool is_searched;
};

static uint64_t value_of(const struct top *top, unsigned number)
{
	const struct registers *registers = &top->position->registers;

	return registers_has(registers, number) ? registers->values[number] : 0;
}

static uint64_t return_address_in(const struct top *top, unsigned number)
{
	return value_of(top, number) & ~top->trail->walk->snapshot->signature_mask;
}

/* The JVM's own code and JNI functions call stubs too, for such things as copying arrays. */
static bool is_native_caller(const struct top *top, uint64_t pc)
{
	const struct blob *blob = top->activity.site->blob;
	const struct region *region = layout_find(top->trail->walk->stack->layout, pc);
	uint8_t bytes[8];

	return blob->kind != BLOB_INTERPRETER && blob->kind != BLOB_ADAPTERS &&
	       blob->kind != BLOB_METHOD && !blob->frame_bytes && region && region->module &&
	       module_read(region->module, pc - region->bias - sizeof(bytes), bytes,
			   sizeof(bytes)) == sizeof(bytes) &&
	       posture_follows_call(top->arch, bytes, sizeof(bytes));
}

static bool try(struct top *top, struct frame caller)
{
	top->caller = caller;
	return caller.sp >= top->frame.sp &&
	       (frame_is_credible(top->trail, caller) || is_native_caller(top, caller.pc));
}

/* The caller of a frame that has not saved the frame pointer, or has loaded it again. */
static struct frame unsaved_caller(const struct top *top, uint32_t size_bytes)
{
	struct frame caller = frame_above(top->trail, top->frame.sp + size_bytes);

	/* A frame pointer that points into this frame has been saved after all. */
	if (top->frame.fp - top->frame.sp >= size_bytes)
		caller.fp = top->frame.fp;
	if (top->arch->link_register >= 0)
		caller.pc = return_address_in(top, top->arch->link_register);
	return caller;
}

static bool try_posture(struct top *top)
{
	struct posture posture = top->activity.site->posture;

	return posture.is_partial &&
	       try(top, posture.is_saved
				? frame_above(top->trail, top->frame.sp + posture.size_bytes)
				: unsaved_caller(top, posture.size_bytes));
}

static bool try_frameless(struct top *top)
{
	return !top->position->is_return && try(top, unsaved_caller(top, call_bytes(top->arch)));
}

static bool try_size(struct top *top, uint64_t size_bytes)
{
	return size_bytes && try(top, frame_above(top->trail, top->frame.sp + size_bytes));
}

/* The frame pointer may have been left by an older, interpreted frame. */
static bool try_frame_pointer(struct top *top)
{
	struct frame caller = frame_above(top->trail, top->frame.fp + RECORD_BYTES);
	struct activity older;

	/* The stub of a method's entry barrier keeps a word of -1 inside that record. */
	if (trail_word(top->trail, top->frame.fp + 8) == UINT64_MAX) {
		caller.pc = trail_pc(top->trail, caller.sp);
		caller.sp += 8;
	}
	return top->frame.fp - top->frame.sp < MAX_SEARCH_BYTES &&
	       !frame_inspect_interpreted(top->trail, &top->frame, 0, &older) && try(top, caller);
}

/* While arguments are being moved, the caller's sp is in a register. */
static bool try_each_sp(struct top *top, struct frame caller)
{
	uint64_t natural_sp = caller.sp;

	for (size_t i = 0; i < MAX_REGISTERS; i++) {
		caller.sp = value_of(top, top->convention->caller_sps[i]);
		if (caller.sp - top->frame.sp < MAX_SEARCH_BYTES && try(top, caller))
			return true;
	}
	caller.sp = natural_sp;
	return try(top, caller);
}

static bool try_in_transit(struct top *top)
{
	if (top->position->is_return)
		return false;
	if (try_each_sp(top, unsaved_caller(top, call_bytes(top->arch))) ||
	    try_each_sp(top, frame_above(top->trail, top->frame.sp + RECORD_BYTES)))
		return true;
	for (size_t i = 0; i < MAX_REGISTERS; i++) {
		struct frame caller = top->frame;

		caller.pc = return_address_in(top, top->convention->return_addresses[i]);
		if (try_each_sp(top, caller))
			return true;
	}
	return false;
}

static bool search(struct top *top, uint64_t start, uint64_t limit)
{
	top->is_searched =
		frame_search(top->trail, start, MIN(limit, start + MAX_SEARCH_BYTES), &top->caller);
	return top->is_searched;
}

static bool leave_interpreter(struct top *top)
{
	const struct frame *frame = &top->frame;
	struct activity own = top->activity;
	bool is_return = top->position->is_return;
	bool is_whole = frame_inspect_interpreted(
		top->trail, frame, is_return ? 0 : value_of(top, top->convention->bytecode), &own);
	struct frame caller = frame_caller(top->trail, frame, own.site->blob);

	if (!is_whole)
		return try_in_transit(top) ||
		       (frame->fp - frame->sp < MAX_SEARCH_BYTES &&
			(try(top, caller) ||
			 try_each_sp(top, frame_above(top->trail, frame->fp + RECORD_BYTES)))) ||
		       search(top, frame->sp, UINT64_MAX);
	/* If that frame is in a call, then compiled frames may lie between it and this code. */
	if (!is_return && trail_word(top->trail, frame->fp - LAST_SP_BYTES) &&
	    (try_in_transit(top) || search(top, frame->sp, frame->fp)))
		return true;
	top->activity = own;
	top->caller = caller;
	return true;
}

static bool leave_method(struct top *top)
{
	const struct blob *blob = top->activity.site->blob;

	if (try_posture(top) || (top->frame.pc >= blob->stubs && try_frameless(top)) ||
	    try_size(top, blob->frame_bytes) || try_frameless(top))
		return true;
	/* Around a call to C, aarch64 code pushes a pair of words. */
	if (top->arch->link_register >= 0 && try_size(top, blob->frame_bytes + RECORD_BYTES))
		return true;
	/* A collector's barrier saves registers below the frame. */
	return search(top, top->frame.sp + blob->frame_bytes, UINT64_MAX);
}

/* C1 pushes two arguments for the stub that checks a subtype. */
static bool try_with_arguments(struct top *top)
{
	struct posture posture = top->activity.site->posture;
	struct frame caller = unsaved_caller(top, posture.size_bytes ?: call_bytes(top->arch));

	caller.sp += RECORD_BYTES;
	return try(top, caller);
}

/* While it has the JVM patch a call, an x86-64 adapter keeps its first sp in a register. */
static bool try_patching(struct top *top)
{
	struct frame caller = frame_above(
		top->trail, value_of(top, top->convention->caller_sps[0]) + call_bytes(top->arch));

	caller.fp = top->frame.fp;
	return caller.sp - top->frame.sp < MAX_SEARCH_BYTES && try(top, caller);
}

static bool leave_stub(struct top *top)
{
	const struct blob *blob = top->activity.site->blob;

	if (top->position->is_return && try_size(top, blob->frame_bytes))
		return true;
	/* An upcall's stub has room in its frame where old return addresses may lie. */
	if (try_posture(top) || (blob->kind == BLOB_UPCALL && try_frame_pointer(top)) ||
	    try_frameless(top))
		return true;
	if (blob->kind == BLOB_ADAPTERS && (try_in_transit(top) || try_patching(top)))
		return true;
	return try_frame_pointer(top) || try_size(top, RECORD_BYTES) ||
	       try_size(top, blob->frame_bytes) || try_with_arguments(top) ||
	       search(top, top->frame.sp, UINT64_MAX);
}

static bool leave(struct top *top)
{
	switch (top->activity.site->blob->kind) {
	case BLOB_INTERPRETER:
		return leave_interpreter(top);
	case BLOB_METHOD:
		return leave_method(top);
	default:
		return leave_stub(top);
	}
}

enum step_result top_step(const struct trail *trail, const struct position *position,
			  struct frame *caller_out)
{
	const struct arch *arch = trail->code->arch;
	struct top top = { .trail = trail,
			   .arch = arch,
			   .convention = arch == &arch_aarch64 ? &aarch64 : &x86_64,
			   .position = position };

	top.frame = (struct frame){ position->registers.pc, position_sp(position, arch),
				    value_of(&top, arch->frame_pointer) };
	if (position->is_return)
		frame_inspect(trail, &top.frame, &top.activity);
	else
		top.activity.site = site_find(trail->code, top.frame.pc, false);
	trail->walk->stack->end = top.activity.site ? WALK_NO_RULE : WALK_CHANGED;
	if (!top.activity.site)
		return STEP_ENDED;

	bool has_caller = leave(&top);

	if (!frame_add(trail, &top.frame, top.frame.pc - position->is_return, &top.activity) ||
	    !has_caller || (top.is_searched && !frame_add_gap(trail, top.frame.sp)))
		return STEP_ENDED;
	*caller_out = top.caller;
	return STEP_MOVED;
}
