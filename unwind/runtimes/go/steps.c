#include "unwind/runtimes/go/steps.h"

#include "unwind/machine.h"
#include "unwind/runtimes/go/callers.h"
#include "unwind/snapshot_memory.h"

enum {
	WORD = 8,
	ARM_INJECTED_BYTES = 16, /* Hold the link register of the interrupted code. */
	ARM_CALLBACK_SAVED_SP = 16,
	MAX_CALL_TO_C_BYTES = 96, /* What asmcgocall itself takes of the system stack. */
	MAX_NESTED_CALLBACKS = 4096,
};

/* One frame, and what is needed to leave it. */
struct go_frame {
	struct go_sites *sites;
	struct runtime_walk *walk;
	const struct arch *arch;
	const struct go_context *context; /* All zeros if nothing was captured. */
	const struct go_site *site;
	struct position *position;
	uint64_t sp;
};

static struct go_frame frame_at(struct go_sites *sites, struct runtime_walk *walk,
				struct position *position)
{
	static const struct go_context nothing;
	const struct arch *arch = walk->snapshot->arch;

	return (struct go_frame){
		.sites = sites,
		.walk = walk,
		.arch = arch,
		.context = walk->captured_size == sizeof(nothing) ? walk->captured : &nothing,
		.position = position,
		.sp = position_sp(position, arch),
	};
}

static bool is_arm(const struct go_frame *frame)
{
	return frame->arch->link_register >= 0;
}

static bool is_on_goroutine(const struct go_frame *frame)
{
	return goroutine_holds(&frame->context->current, frame->sp);
}

static bool read_word(const struct go_frame *frame, uint64_t address, uint64_t *value_out)
{
	return snapshot_read_word(frame->walk->snapshot, address, value_out);
}

static enum step_result end(const struct go_frame *frame, enum walk_end how)
{
	frame->walk->stack->end = how;
	return STEP_ENDED;
}

/* Go preserves no register across a call. */
static enum step_result move(const struct go_frame *frame, uint64_t pc, uint64_t sp)
{
	frame->position->registers.known = 0;
	frame->position->registers.pc = pc;
	frame->position->is_return = true;
	frame->position->sp_is_estimate = false;
	registers_set(&frame->position->registers, frame->arch->stack_pointer, sp);
	return STEP_MOVED;
}

static enum step_result leave_by_link_register(const struct go_frame *frame, uint64_t sp)
{
	const struct registers *registers = &frame->position->registers;
	uint64_t pc = 0;

	if (registers_has(registers, frame->arch->link_register))
		return move(frame, registers->values[frame->arch->link_register], sp);
	if (frame->position->is_return || !read_word(frame, sp, &pc) ||
	    !(pc = go_callers_infer(frame->sites, frame->site, pc)))
		return end(frame, WALK_NO_RULE);
	return move(frame, pc, sp);
}

/* The plain step, given the frame's sp on the stack where it began. */
static enum step_result leave(const struct go_frame *frame, uint64_t sp)
{
	uint64_t top = sp + frame->site->frame_bytes, pc;

	if (is_arm(frame) && top == sp)
		return leave_by_link_register(frame, sp);
	if (!read_word(frame, is_arm(frame) ? sp : top, &pc))
		return end(frame, WALK_UNREADABLE);
	return move(frame, pc, is_arm(frame) ? top : top + WORD);
}

/* For a step that may be wrong: it counts if it leads to Go code. */
static enum step_result leave_checked(const struct go_frame *frame, uint64_t sp)
{
	if (leave(frame, sp) == STEP_ENDED)
		return STEP_ENDED;
	return go_sites_get(frame->sites, frame->position->registers.pc - 1)
		       ? STEP_MOVED
		       : end(frame, WALK_NO_RULE);
}

static enum step_result leave_injected(const struct go_frame *frame)
{
	struct position *position = frame->position;
	uint64_t lr;

	if (leave(frame, frame->sp) == STEP_ENDED)
		return STEP_ENDED;
	if (is_arm(frame)) {
		uint64_t sp = position_sp(position, frame->arch);

		if (!read_word(frame, sp, &lr))
			return end(frame, WALK_UNREADABLE);
		move(frame, position->registers.pc, sp + ARM_INJECTED_BYTES);
		registers_set(&position->registers, frame->arch->link_register, lr);
	}
	position->is_return = false;
	return STEP_MOVED;
}

/* The C code that called may need its frame pointer to be walked. */
static enum step_result leave_to_c(const struct go_frame *frame, const struct go_layout *layout)
{
	uint64_t top = frame->sp + frame->site->frame_bytes, fp, pc;
	uint64_t slot = is_arm(frame) ? frame->sp + layout->arm_crosscall_fp : top - WORD;

	if (!frame->position->is_return || (is_arm(frame) && frame->site->role != GO_CROSSCALL))
		return leave(frame, frame->sp);
	if (!read_word(frame, slot, &fp) || !read_word(frame, slot + WORD, &pc))
		return end(frame, WALK_UNREADABLE);
	move(frame, pc & ~frame->walk->snapshot->signature_mask, is_arm(frame) ? top : top + WORD);
	registers_set(&frame->position->registers, frame->arch->frame_pointer, fp);
	return STEP_MOVED;
}

static enum step_result leave_signal(const struct go_frame *frame)
{
	const struct signal_frame *saved = machine_for(frame->arch)->signal_frame;
	struct position *position = frame->position;
	uint64_t value;

	if (!read_word(frame, frame->sp + saved->registers_offset + (size_t)saved->pc_slot * WORD,
		       &position->registers.pc))
		return end(frame, WALK_UNREADABLE);
	for (unsigned number = 0; number < frame->arch->register_count; number++) {
		if (!read_word(frame, frame->sp + signal_frame_offset(saved, frame->arch, number),
			       &value))
			return end(frame, WALK_UNREADABLE);
		registers_set(&position->registers, number, value);
	}
	position->is_return = false;
	return STEP_MOVED;
}

/* The frame pointer of a function that has set its own, given its sp. */
static uint64_t own_frame_pointer(const struct go_frame *frame, uint64_t sp, uint32_t frame_bytes)
{
	return (is_arm(frame) ? sp : sp + frame_bytes) - WORD;
}

/*
 * Assembly that moves sp, such as to call the vDSO on the system stack, is left by its frame
 * pointer. In its prolog and epilog that is still the caller's, and there sp is right.
 */
static enum step_result leave_moved_sp(const struct go_frame *frame)
{
	struct position *position = frame->position, start = *position;
	uint64_t fp = start.registers.values[frame->arch->frame_pointer];

	if (!frame->site->frame_bytes ||
	    !registers_has(&start.registers, frame->arch->frame_pointer))
		return leave_checked(frame, frame->sp);
	if (!start.is_return && leave(frame, frame->sp) == STEP_MOVED) {
		const struct go_site *caller =
			go_sites_get(frame->sites, position->registers.pc - 1);

		if (caller && fp == own_frame_pointer(frame, position_sp(position, frame->arch),
						      caller->frame_bytes))
			return STEP_MOVED;
	}
	*position = start;
	return leave_checked(frame, fp - own_frame_pointer(frame, 0, frame->site->frame_bytes));
}

static const struct go_site *site_of(const struct go_frame *frame, const struct raw_frame *raw)
{
	return raw->runtime == frame->walk->runtime ? go_sites_get(frame->sites, raw->address)
						    : NULL;
}

/* The latest frame of the walk that has this role, or NULL. */
static const struct raw_frame *find_callee(const struct go_frame *frame, enum go_role role)
{
	const struct raw_stack *stack = frame->walk->stack;

	for (size_t i = stack->frames.count; i--;) {
		const struct go_site *site = site_of(frame, &stack->frames.items[i]);

		if (site && site->role == role)
			return &stack->frames.items[i];
	}
	return NULL;
}

/* Called on the system stack, it only jumps to its argument. */
static enum step_result leave_systemstack(const struct go_frame *frame)
{
	const struct go_context *context = frame->context;

	if (is_on_goroutine(frame) ||
	    (!frame->position->is_return && frame->sp != context->system_sp))
		return leave_checked(frame, frame->sp);
	if (!goroutine_holds(&context->current, context->current.saved_sp))
		return end(frame, context->system_sp && !context->current.high ? WALK_COMPLETE
									       : WALK_NO_RULE);
	return leave_checked(frame, context->current.saved_sp);
}

/* To preempt, it lets go of its goroutine, and then the thread's next one is no caller. */
static enum step_result leave_morestack(const struct go_frame *frame)
{
	const struct goroutine *current = &frame->context->current;

	if (is_on_goroutine(frame))
		return leave_checked(frame, frame->sp);
	if (!frame->context->system_sp)
		return end(frame, WALK_NO_RULE);
	if (!current->high || find_callee(frame, GO_SCHEDULE))
		return end(frame, WALK_COMPLETE);
	move(frame, current->saved_pc, current->saved_sp);
	if (is_arm(frame))
		registers_set(&frame->position->registers, frame->arch->link_register,
			      current->saved_lr);
	return STEP_MOVED;
}

/* During the call it keeps the g and its depth in that stack; or no g, and its own sp. */
static enum step_result leave_call_to_c(const struct go_frame *frame,
					const struct go_layout *layout)
{
	const struct go_context *context = frame->context;
	uint64_t slot = frame->sp + (is_arm(frame) ? 0 : layout->x86_cgo_g), g, saved;

	if (is_on_goroutine(frame))
		return leave_checked(frame, frame->sp);
	if (!frame->position->is_return)
		return leave_checked(frame, context->system_sp - frame->sp <= MAX_CALL_TO_C_BYTES
						    ? context->current.saved_sp
						    : frame->sp);
	if (!read_word(frame, slot, &g) ||
	    !read_word(frame, is_arm(frame) ? slot + WORD : slot - WORD, &saved))
		return end(frame, WALK_UNREADABLE);
	return leave_checked(frame, g ? context->current.high - saved : saved);
}

/* It has a frame on each stack. Those on the system stack are chained, the innermost first. */
static enum step_result leave_call_from_c(const struct go_frame *frame)
{
	const struct raw_frame *inner = find_callee(frame, GO_CALL_TO_C);
	uint64_t sp = frame->context->system_sp;

	if (frame->walk->captured && !is_on_goroutine(frame))
		return leave_checked(frame, frame->sp);
	for (int i = 0; inner && sp && sp <= inner->sp && i < MAX_NESTED_CALLBACKS; i++) {
		if (!read_word(frame, sp + (is_arm(frame) ? ARM_CALLBACK_SAVED_SP : 0), &sp))
			return end(frame, WALK_UNREADABLE);
	}
	return leave_checked(frame, sp);
}

static enum step_result leave_by_role(const struct go_frame *frame, const struct go_layout *layout)
{
	switch (frame->site->role) {
	case GO_INJECTED:
		return leave_injected(frame);
	case GO_SYSTEMSTACK:
		return leave_systemstack(frame);
	case GO_MORESTACK:
		return leave_morestack(frame);
	case GO_MCALL: /* The goroutine that called may already run on another thread. */
		return is_on_goroutine(frame) ? leave_checked(frame, frame->sp)
					      : end(frame, WALK_COMPLETE);
	case GO_GOGO:
		return is_on_goroutine(frame) ? end(frame, WALK_COMPLETE)
					      : leave_checked(frame, frame->sp);
	case GO_CLONE: /* The new thread has no callers. */
		return leave_checked(frame, frame->sp) == STEP_MOVED ? STEP_MOVED
								     : end(frame, WALK_COMPLETE);
	case GO_CALL_TO_C:
		return leave_call_to_c(frame, layout);
	case GO_CALL_FROM_C:
		return leave_call_from_c(frame);
	case GO_CROSSCALL:
	case GO_SIGNAL_ENTRY:
		return leave_to_c(frame, layout);
	case GO_SIGNAL_RETURN:
		return leave_signal(frame);
	default:
		if (frame->site->function.flags & GO_TOP_OF_STACK)
			return end(frame, WALK_COMPLETE);
		return frame->site->function.flags & GO_WRITES_SP ? leave_moved_sp(frame)
								  : leave(frame, frame->sp);
	}
}

/* As in Go's own profiles, wrappers and goexit are left out, but not where they are the leaf. */
static bool add_frames(const struct go_frame *frame, const struct go_layout *layout,
		       uint64_t address)
{
	const struct go_site *site = frame->site;
	struct raw_stack *stack = frame->walk->stack;
	bool shows_all = frame->walk->process->options->frames != FRAMES_DEFAULT;

	for (size_t i = 0; i < site->call_count; i++) {
		const struct go_call *call = &site->calls[i];
		bool is_plumbing = site->role == GO_GOEXIT ||
				   (site->role == GO_PLAIN && call->id == layout->wrapper_id);

		if (is_plumbing && stack->frames.count && !shows_all)
			continue;
		if (!runtime_add_frame(frame->walk,
				       &(struct language_frame){ .name = site->texts + call->name,
								 .file = site->texts + call->file,
								 .start_line = call->start_line,
								 .line = call->line,
								 .address = address,
								 .sp = frame->sp,
								 .is_inlined = true }))
			return false;
	}
	vec_last(&stack->frames).is_inlined = false;
	return true;
}

enum step_result go_step(struct go_sites *sites, const struct go_layout *layout,
			 struct runtime_walk *walk, struct position *position)
{
	uint64_t address = position->registers.pc;
	struct go_frame frame = frame_at(sites, walk, position);

	/* The kernel makes a handler return to the first instruction of sigreturn. */
	if (position->is_return && walk->stack->frames.count) {
		const struct go_site *callee = site_of(&frame, &vec_last(&walk->stack->frames));

		frame.site = callee && callee->role == GO_SIGNAL_ENTRY
				     ? go_sites_get(sites, address)
				     : NULL;
	}
	if (!frame.site || frame.site->role != GO_SIGNAL_RETURN) {
		address -= position->is_return;
		frame.site = go_sites_get(sites, address);
	}
	if (!frame.site)
		return STEP_DECLINED;
	return add_frames(&frame, layout, address) ? leave_by_role(&frame, layout) : STEP_ENDED;
}

/* The goroutine's frames that lie beyond C code. */
static bool move_past_c(struct go_frame *frame)
{
	const struct goroutine *current = &frame->context->current;
	const struct raw_frame *callback = find_callee(frame, GO_CALL_FROM_C);
	const struct raw_stack *stack = frame->walk->stack;

	for (size_t i = stack->frames.count; i--;) {
		const struct raw_frame *raw = &stack->frames.items[i];

		if (frame->walk->captured && !goroutine_holds(current, raw->sp))
			continue;
		if (raw != callback)
			return false;
		/* Its frame is made to return to where the goroutine left for C. */
		frame->site = site_of(frame, raw);
		if (leave(frame, raw->sp) == STEP_ENDED)
			return false;
		frame->position->is_return = false;
		return true;
	}
	return goroutine_holds(current, current->syscall_sp) &&
	       move(frame, current->syscall_pc, current->syscall_sp) == STEP_MOVED;
}

bool go_resume(struct go_sites *sites, struct runtime_walk *walk, struct position *position)
{
	struct go_frame frame = frame_at(sites, walk, position);
	const struct raw_stack *stack = walk->stack;

	if (stack->end == WALK_COMPLETE || stack->end == WALK_TOO_DEEP || !stack->frames.count)
		return false;

	const struct raw_frame *last = &vec_last(&stack->frames);

	/* A frame with no address is an earlier gap, after which the walk got nowhere. */
	return last->address && move_past_c(&frame) &&
	       runtime_add_frame(
		       walk, &(struct language_frame){ .name = FRAME_MISSING_C, .sp = last->sp });
}
