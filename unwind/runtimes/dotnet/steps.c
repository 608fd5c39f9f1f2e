#include "unwind/runtimes/dotnet/steps.h"

#include "base/text.h"
#include "unwind/snapshot_memory.h"

#define STUB "[stub]"
#define CODE_FILE "/memfd:doublemapper" /* Where the runtime keeps all the code that it makes. */

enum {
	WORD = 8,
	MAX_STUB_PUSHES = 3,
	MAX_FRAME_SEARCH_BYTES = 1 << 20,
	MAX_LABEL_DISTANCE = 16,
};

static const struct region *native_region(const struct runtime_walk *walk, uint64_t pc)
{
	const struct region *region = layout_find(walk->stack->layout, pc);

	return region && region->module ? region : NULL;
}

static enum step_result end(struct runtime_walk *walk, enum walk_end why)
{
	walk->stack->end = why;
	return STEP_ENDED;
}

static bool add_frame(struct runtime_walk *walk, const struct position *position, const char *name,
		      const char *file)
{
	return runtime_add_frame(walk,
				 &(struct language_frame){
					 .name = name,
					 .file = file,
					 .address = position->registers.pc - position->is_return,
					 .sp = position_sp(position, &arch_x86_64),
				 });
}

/* A stub jumps on without a frame, after at most a few pushes, none of them of a code address. */
static bool find_stub_caller(struct clr_stepper *stepper, const struct runtime_walk *walk,
			     bool may_be_native, struct position *position)
{
	for (int pushes = 0; pushes <= MAX_STUB_PUSHES; pushes++) {
		struct clr_rule rule = clr_rule_frameless(pushes);
		struct position caller = *position;
		struct clr_site site;

		if (clr_rule_apply(&rule, walk->steps, &caller))
			return false;

		const struct region *native = native_region(walk, caller.registers.pc);

		if (native && !clr_follows_call(&stepper->hijacks, native, caller.registers.pc))
			continue;
		if (native && !may_be_native)
			return false;
		if (native ||
		    clr_sites_find(&stepper->sites, walk, &caller, &site) == CODE_METHOD) {
			*position = caller;
			return true;
		}
	}
	return false;
}

/* Some stubs, such as the write barrier, are in memory that the runtime's map leaves out. */
static enum step_result step_stub(struct clr_stepper *stepper, struct runtime_walk *walk,
				  bool is_in_map, struct position *position)
{
	const struct region *region = layout_find(walk->stack->layout, position->registers.pc);
	bool is_own = is_in_map || (region && text_starts_with(region->path, CODE_FILE));
	struct position caller = *position;

	if (!is_own && !region)
		return STEP_DECLINED;
	if (position->is_return || !find_stub_caller(stepper, walk, is_own, &caller))
		return is_own ? end(walk, WALK_NO_CODE) : STEP_DECLINED;
	if (!add_frame(walk, position, STUB, NULL))
		return STEP_ENDED;
	*position = caller;
	return STEP_MOVED;
}

/*
 * A method with stackalloc needs its frame pointer, which a sleeping thread does not show. But a
 * method that calls native code keeps its first sp, the return address and that pointer side by
 * side in its frame (an InlinedCallFrame). It clears the address on return, so none is stale.
 */
static void recover_frame_pointer(const struct snapshot *snapshot, struct position *position)
{
	uint64_t sp = position_sp(position, &arch_x86_64), word, label, frame;

	for (uint64_t at = sp;
	     at - sp < MAX_FRAME_SEARCH_BYTES && snapshot_read_word(snapshot, at, &word);
	     at += WORD) {
		if (word >= sp && word <= at && snapshot_read_word(snapshot, at + WORD, &label) &&
		    label - position->registers.pc <= MAX_LABEL_DISTANCE &&
		    snapshot_read_word(snapshot, at + WORD + WORD, &frame) && frame > at) {
			registers_set(&position->registers, arch_x86_64.frame_pointer, frame);
			return;
		}
	}
}

static enum walk_end find_caller(struct clr_stepper *stepper, const struct runtime_walk *walk,
				 const struct clr_rule *rule, struct position *position)
{
	if (rule->is_known && !registers_has(&position->registers, rule->base))
		recover_frame_pointer(walk->snapshot, position);

	enum outcome outcome = clr_rule_apply(rule, walk->steps, position);

	if (outcome)
		return outcome == OUTCOME_UNREADABLE ? WALK_UNREADABLE : WALK_NO_RULE;

	const struct region *native = native_region(walk, position->registers.pc);

	if (native && !clr_follows_call(&stepper->hijacks, native, position->registers.pc))
		return WALK_CHANGED;
	return WALK_COMPLETE;
}

/* A method calls its own finally blocks, but they are no calls in the source. */
static bool is_called_by_owner(struct clr_stepper *stepper, const struct runtime_walk *walk,
			       const struct clr_site *site, const struct position *caller)
{
	struct clr_site owner;

	return site->is_handler && !native_region(walk, caller->registers.pc) &&
	       clr_sites_find(&stepper->sites, walk, caller, &owner) == CODE_METHOD &&
	       owner.start == site->start;
}

static enum step_result step_method(struct clr_stepper *stepper, struct runtime_walk *walk,
				    const struct clr_site *site, struct position *position)
{
	struct position caller = *position;
	enum walk_end fault = find_caller(stepper, walk, &site->rule, &caller);

	if ((fault || !is_called_by_owner(stepper, walk, site, &caller)) &&
	    !add_frame(walk, position, site->name, site->file))
		return STEP_ENDED;
	if (fault)
		return end(walk, fault);
	*position = caller;
	return STEP_MOVED;
}

static enum step_result step_native(struct clr_stepper *stepper, struct runtime_walk *walk,
				    const struct region *region, struct position *position)
{
	struct clr_rule rule;

	if (region->module->serial != stepper->module_serial ||
	    !clr_trampoline_rule(&stepper->hijacks, region, position->registers.pc, &rule))
		return STEP_DECLINED;
	if (!runtime_add_native_frame(walk, position))
		return STEP_ENDED;
	return clr_rule_apply(&rule, walk->steps, position) ? end(walk, WALK_CHANGED) : STEP_MOVED;
}

enum step_result clr_step(struct clr_stepper *stepper, struct runtime_walk *walk,
			  struct position *position)
{
	const struct region *native = native_region(walk, position->registers.pc);
	struct clr_site site;

	if (native)
		return step_native(stepper, walk, native, position);

	enum clr_code_kind kind = clr_sites_find(&stepper->sites, walk, position, &site);

	if (kind == CODE_UNREADABLE)
		return end(walk, WALK_NO_LANGUAGE);
	if (kind == CODE_METHOD)
		return step_method(stepper, walk, &site, position);
	return step_stub(stepper, walk, kind == CODE_STUB, position);
}
