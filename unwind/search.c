#include "unwind/search.h"

#include "unwind/calls.h"
#include "unwind/code/prologue.h"
#include "unwind/code/reader.h"
#include "unwind/snapshot_memory.h"

enum {
	MAX_NESTED_SEARCHES = 2,
	MAX_ARGUMENT_BYTES = 128,
	MAX_START_FRAME_WORDS = 32,
	MAX_CALLER_FRAME_BYTES = 64 << 10,
	MAX_CALLER_CODE_BYTES = 64 << 10,
	MAX_ALL_CODE_BYTES = 64 << 20,
};

struct search {
	struct walk *walk;
	struct raw_stack *stack;
	size_t depth;		/* The frames that are certain. */
	struct raw_frame frame; /* The last of those. */
	struct code_range function;
	struct frame_shape shape;
	uint64_t least_frame_bytes; /* From sp to the CFA, before any alloca. */
};

enum verdict {
	VERDICT_TRUE,
	VERDICT_STALE,
	VERDICT_UNPROVEN, /* It may be true, but the walk from it is stuck. */
	VERDICT_AMBIGUOUS,
};

static bool spend(struct walk *walk, size_t effort)
{
	walk->effort_left -= MIN(walk->effort_left, effort);
	return walk->effort_left;
}

static struct frame_shape measure(struct walk *walk, const struct raw_frame *frame,
				  struct code_range function)
{
	const struct region *region = frame->region;
	uint64_t key = code_key(region, frame->address);
	uint64_t packed = map_get(&walk->walker->shapes, key);

	if (!packed) {
		struct frame_shape shape =
			prologue_measure(region->module, function, frame->address - region->bias);

		packed = (uint64_t)shape.least_bytes << 2 | shape.is_fixed << 1 | 1;
		map_put(&walk->walker->shapes, key, packed);
	}
	return (struct frame_shape){ packed >> 2, packed & 2 };
}

static enum link link_to_caller(const struct search *search, const struct raw_frame *frame)
{
	const struct region *region = frame->region;

	if (frame->is_named || frame[1].is_named)
		return LINK_POSSIBLE;
	/* A trampoline's address is where it was entered; no call led to it, or out of it. */
	if (region->module &&
	    row_cache_get(&search->walk->walker->rows, region, frame->address, false)->flags &
		    ROW_SIGNAL)
		return LINK_CERTAIN;
	if (frame[1].is_exact)
		return LINK_POSSIBLE;
	return calls_link(search->walk, frame[1].address + 1, frame);
}

/* Walks on from a candidate, leaving the frames in the stack, and checks each call on the way. */
static enum verdict try_walk(const struct search *search, struct position caller)
{
	struct raw_stack *stack = search->stack;

	stack->frames.count = search->depth;

	enum walk_end end = walk_continue(search->walk, &caller, stack);

	spend(search->walk, 4 * (stack->frames.count - search->depth));
	if (end == WALK_NO_CODE || end == WALK_UNREADABLE)
		return VERDICT_STALE;
	for (size_t i = search->depth; i + 1 < stack->frames.count; i++) {
		if (link_to_caller(search, &stack->frames.items[i]) == LINK_NONE)
			return VERDICT_STALE;
	}
	return end == WALK_NO_RULE ? VERDICT_UNPROVEN : VERDICT_TRUE;
}

static bool is_in_function(const struct search *search, const struct raw_frame *frame)
{
	uint64_t elf_address = frame->address - search->frame.region->bias;

	return frame->region == search->frame.region && elf_address >= search->function.start &&
	       elf_address < search->function.limit;
}

/*
 * What alloca hands out holds the frames of earlier calls, which lead to the root as well as real
 * ones do. They give themselves away if they pass through this function before it had grown. They
 * cannot be ruled out if they pass a call that may be the one that entered this function.
 */
static enum verdict look_for_rivals(const struct search *search, enum link link)
{
	const struct raw_frame *first = &search->stack->frames.items[search->depth];
	const struct raw_frame *root = &vec_last(&search->stack->frames);
	/* Start-up code calls main or a thread's function once, so no stale frame is under it. */
	const struct raw_frame *startup =
		root - MIN(root - first, root->region && root->region->is_program ? 2 : 1);
	bool has_rival = false;

	for (const struct raw_frame *frame = first; frame < root; frame++) {
		if (is_in_function(search, frame)) {
			if (frame[1].sp - frame->sp > search->least_frame_bytes)
				break;
			return link == LINK_CERTAIN ? VERDICT_AMBIGUOUS : VERDICT_STALE;
		}
		has_rival |=
			frame + 1 < startup && !frame[1].is_exact && !frame[1].is_named &&
			calls_link(search->walk, frame[1].address + 1, &search->frame) != LINK_NONE;
	}
	return has_rival && link != LINK_CERTAIN ? VERDICT_AMBIGUOUS : VERDICT_TRUE;
}

/* `extra_bytes` is how much larger the candidate makes the frame than its prologue does. */
static enum verdict judge(const struct search *search, const struct position *caller,
			  enum link link, uint64_t extra_bytes)
{
	if (search->shape.is_fixed && !extra_bytes)
		return VERDICT_TRUE;

	enum verdict verdict = try_walk(search, *caller);

	if (verdict != VERDICT_TRUE ||
	    (search->shape.is_fixed && extra_bytes <= MAX_ARGUMENT_BYTES))
		return verdict;
	/* The true caller may have been passed over, for lying in code that the layout lacks. */
	search->walk->met_unknown_code = true;
	return look_for_rivals(search, link);
}

/* Tries each value for the register that the CFA depends on, from the innermost outwards. */
static bool search_frame_base(struct search *search, const struct row *row,
			      struct position *position)
{
	struct walk *walk = search->walk;
	const struct arch *arch = walk->snapshot->arch;
	unsigned number = row->cfa.kind == RULE_REGISTER ? row->cfa.number : arch->frame_pointer;
	const struct snapshot_chunk *chunk = snapshot_chunk_at(walk->snapshot, search->frame.sp);
	enum link least_link = LINK_POSSIBLE;

	if (!chunk || registers_has(&position->registers, number))
		return false;
	if (number == arch->frame_pointer)
		search->shape = measure(walk, &search->frame, search->function);
	if (row->cfa.kind == RULE_REGISTER)
		search->least_frame_bytes = search->shape.least_bytes + row->cfa.operand;

	uint64_t least = search->frame.sp + search->shape.least_bytes;
	struct position caller = *position;

	for (uint64_t value = least; value - chunk->address < chunk->size && spend(walk, 1);
	     value += arch->word_bytes) {
		registers_set(&caller.registers, number, value);
		if (step_by_row(&walk->steps, row, search->frame.region->bias, &caller))
			continue;

		enum link link = calls_link(walk, caller.registers.pc, &search->frame);
		enum verdict verdict = link < least_link || position_sp(&caller, arch) <= value
					       ? VERDICT_STALE
					       : judge(search, &caller, link, value - least);

		if (verdict == VERDICT_TRUE)
			*position = caller;
		if (verdict == VERDICT_TRUE || verdict == VERDICT_AMBIGUOUS)
			return verdict == VERDICT_TRUE;
		if (verdict == VERDICT_UNPROVEN)
			least_link = LINK_CERTAIN;
		caller = *position;
	}
	return false;
}

/* Whether a frame that goes on at caller->pc keeps its own return address at `slot`. */
static bool fits_slot(const struct search *search, struct position *caller, uint64_t slot)
{
	struct walk *walk = search->walk;
	const struct arch *arch = walk->snapshot->arch;
	const struct region *region = layout_find(walk->layout, caller->registers.pc - 1);
	const struct row *row =
		row_cache_get(&walk->walker->rows, region, caller->registers.pc, true);

	if (row->cfa.kind != RULE_REGISTER || row->return_address.kind != RULE_AT_CFA)
		return false;

	uint64_t base = slot - row->return_address.operand - row->cfa.operand;

	if (row->cfa.number == arch->stack_pointer)
		return base == position_sp(caller, arch);
	registers_set(&caller->registers, row->cfa.number, base);
	return base >= position_sp(caller, arch);
}

static bool try_call_site(const struct search *search, uint64_t slot, struct position *caller)
{
	return fits_slot(search, caller, slot) && try_walk(search, *caller) == VERDICT_TRUE;
}

/* Tries each call to the frame's function in the function that starts at `entry`. */
static bool try_call_sites(const struct search *search, uint64_t entry, uint64_t slot,
			   struct position *caller)
{
	struct walk *walk = search->walk;
	const struct region *region = layout_find(walk->layout, entry);
	struct code_reader reader = { .module = region->module };
	struct instruction instruction;
	struct code_range function;
	uint64_t key =
		hash_combine(hash_combine(hash_u64(entry), region->serial),
			     hash_combine(search->frame.region->serial, search->frame.address));
	enum link best = LINK_NONE;

	if (map_get(&walk->walker->links, key) ||
	    !cfi_function(region->module->cfi, entry - region->bias, &function))
		return false;
	function.limit = MIN(function.limit, function.start + MAX_CALLER_CODE_BYTES);
	for (uint64_t at = function.start;
	     at < function.limit && spend(walk, 1) && code_read(&reader, at, &instruction);) {
		struct position candidate = *caller;

		at += instruction.size;
		candidate.registers.pc = at + region->bias;
		if (instruction.flow != FLOW_CALL || candidate.registers.pc > region->limit ||
		    calls_link(walk, candidate.registers.pc, &search->frame) != LINK_CERTAIN)
			continue;
		best = LINK_CERTAIN;
		if (try_call_site(search, slot, &candidate)) {
			*caller = candidate;
			return true;
		}
	}
	/* Most functions on a stack have no such call, and need not be read again. */
	if (best == LINK_NONE && walk->effort_left)
		map_put(&walk->walker->links, key, best);
	return false;
}

/* A way to name the function that has its return address, `word`, at `slot`. */
typedef enum verdict caller_finder(const struct search *search, uint64_t slot, uint64_t word,
				   struct position *caller);

static enum verdict find_by_call(const struct search *search, uint64_t slot, uint64_t word,
				 struct position *caller)
{
	uint64_t entry = calls_callee(search->walk, word);

	return entry && try_call_sites(search, entry, slot, caller) ? VERDICT_TRUE : VERDICT_STALE;
}

static uint64_t function_before(const struct walk *walk, uint64_t return_address)
{
	const struct region *region = layout_find(walk->layout, return_address - 1);
	struct code_range function = { 0 };

	cfi_function(region->module->cfi, return_address - 1 - region->bias, &function);
	return function.start + region->bias;
}

/* For a caller that was itself called through a pointer: the only one whose frame fits. */
static enum verdict find_in_all_code(const struct search *search, uint64_t slot, uint64_t word,
				     struct position *caller)
{
	struct walk *walk = search->walk;
	const struct position start = *caller;
	uint64_t function = 0;

	(void)word;
	vec_each(region, &walk->layout->regions) {
		for (size_t i = calls_find_sites(walk, region, &search->frame);
		     walk->walker->sites.items[i] && spend(walk, 1); i++) {
			struct position candidate = start;

			candidate.registers.pc = walk->walker->sites.items[i];
			if (!try_call_site(search, slot, &candidate))
				continue;
			if (function && function != function_before(walk, candidate.registers.pc))
				return VERDICT_AMBIGUOUS;
			function = function_before(walk, candidate.registers.pc);
			*caller = candidate;
		}
	}
	return function ? VERDICT_TRUE : VERDICT_STALE;
}

/*
 * Stale frames can survive whole in the room that a caller has not filled, so an answer counts only
 * if no other slot fits too.
 */
static enum verdict search_slots(const struct search *search, const struct position *start,
				 caller_finder *find, struct position *caller_out)
{
	struct walk *walk = search->walk;
	const struct snapshot *snapshot = walk->snapshot;
	bool found = false;
	uint64_t word;

	for (uint64_t sp = position_sp(start, snapshot->arch), slot = sp;
	     slot - sp < MAX_CALLER_FRAME_BYTES && spend(walk, 1) &&
	     snapshot_read_word(snapshot, slot, &word);
	     slot += snapshot->arch->word_bytes) {
		word &= ~snapshot->signature_mask;
		if (!calls_is_return_address(walk, word))
			continue;

		struct position caller = *start, rival = found ? *caller_out : *start;
		enum verdict verdict = find(search, slot, word, &caller);

		/* The same function may have been entered through a pointer or a tail call. */
		if (found && (verdict != VERDICT_STALE || try_call_site(search, slot, &rival)))
			return VERDICT_AMBIGUOUS;
		if (verdict == VERDICT_AMBIGUOUS)
			return verdict;
		if (verdict == VERDICT_TRUE)
			*caller_out = caller;
		found |= verdict == VERDICT_TRUE;
	}
	return !walk->effort_left ? VERDICT_AMBIGUOUS : found ? VERDICT_TRUE : VERDICT_STALE;
}

static uint64_t code_bytes(const struct layout *layout)
{
	uint64_t total = 0;

	vec_each(region, &layout->regions)
		total += region->module ? region->limit - region->start : 0;
	return total;
}

/*
 * The return address is in a register, as in a leaf on aarch64. The caller's own is on the stack,
 * and the call before that usually tells which function the caller is.
 */
static bool search_link_register(const struct search *search, const struct row *row,
				 struct position *position)
{
	struct walk *walk = search->walk;
	struct position start = *position, caller = { 0 };

	if (row->return_address.number >= REGISTERS_MAX)
		return false;
	registers_set(&start.registers, row->return_address.number, 0);
	if (step_by_row(&walk->steps, row, search->frame.region->bias, &start))
		return false;

	enum verdict verdict = search_slots(search, &start, find_by_call, &caller);

	if (verdict == VERDICT_STALE && walk->snapshot->arch->link_register >= 0 &&
	    code_bytes(walk->layout) <= MAX_ALL_CODE_BYTES)
		verdict = search_slots(search, &start, find_in_all_code, &caller);
	if (verdict == VERDICT_TRUE)
		*position = caller;
	return verdict == VERDICT_TRUE;
}

bool search_caller(struct walk *walk, const struct row *row, struct raw_stack *stack,
		   struct position *position)
{
	struct search search = { walk, stack, stack->frames.count,
				 .frame = vec_last(&stack->frames) };
	const struct region *region = search.frame.region;

	if (walk->nested_searches == MAX_NESTED_SEARCHES ||
	    !cfi_function(region->module->cfi, search.frame.address - region->bias,
			  &search.function))
		return false;
	walk->nested_searches++;

	bool found = row->return_address.kind == RULE_REGISTER
			     ? search_link_register(&search, row, position)
			     : search_frame_base(&search, row, position);

	walk->nested_searches--;
	walk->met_unknown_code |= !found;
	stack->frames.count = search.depth;
	return found;
}

bool search_root(struct walk *walk, struct position *position)
{
	const struct snapshot *snapshot = walk->snapshot;
	const struct arch *arch = snapshot->arch;
	uint64_t slot = position_sp(position, arch), word;

	for (int i = 0; i < MAX_START_FRAME_WORDS && snapshot_read_word(snapshot, slot, &word);
	     i++) {
		uint64_t address = word & ~snapshot->signature_mask;
		const struct region *region = layout_find(walk->layout, address - 1);

		slot += arch->word_bytes;
		if (!region || !calls_is_return_address(walk, address))
			continue;
		if (!region->module ||
		    !row_is_root(row_cache_get(&walk->walker->rows, region, address, true), region))
			return false;
		*position = (struct position){ .registers.pc = address, .is_return = true };
		registers_set(&position->registers, arch->stack_pointer, slot);
		return true;
	}
	return false;
}
