#include "unwind/runtimes/python/landmarks.h"

#include "base/file.h"
#include "base/text.h"
#include "unwind/code/reader.h"
#include "unwind/runtimes/runtime.h"

enum {
	MAX_FUNCTION_BYTES = 512 << 10,
	LEAST_COLLECTOR_BYTES = 1024, /* The functions that lead to it are far smaller. */
	MAX_COLLECTOR_DEPTH = 3,
	MAX_EXITS = 64,
};

/* Another function that one calls or jumps to. */
struct exit {
	struct code_range function;
	unsigned branches; /* Conditional ones, which lead to a second part and not to a callee. */
};

typedef VEC(struct exit) exit_list;

static bool holds(struct code_range range, uint64_t address)
{
	return address >= range.start && address < range.limit;
}

static void add_exit(const struct module *module, const struct instruction *instruction,
		     exit_list *exits)
{
	struct exit found = { .branches = instruction->flow == FLOW_BRANCH };

	vec_each(known, exits) {
		if (holds(known->function, instruction->target)) {
			known->branches += found.branches;
			return;
		}
	}
	/* A call to a library goes into the middle of a table of stubs. */
	if (exits->count < MAX_EXITS &&
	    cfi_function(module->cfi, instruction->target, &found.function) &&
	    (found.branches || found.function.start == instruction->target))
		vec_push(exits, found);
}

/* Returns the lowest address in the function that one of its jumps leads to. */
static uint64_t find_exits(const struct module *module, struct code_range function, bool with_calls,
			   exit_list *exits)
{
	struct code_reader reader = { .module = module };
	struct instruction instruction;
	uint64_t lowest = function.limit;

	for (uint64_t at = function.start;
	     at < MIN(function.limit, function.start + MAX_FUNCTION_BYTES) &&
	     code_read(&reader, at, &instruction);
	     at += instruction.size) {
		if (!holds(function, instruction.target)) {
			if (instruction.target && (with_calls || instruction.flow == FLOW_BRANCH))
				add_exit(module, &instruction, exits);
		} else if (instruction.flow != FLOW_CALL) {
			lowest = MIN(lowest, instruction.target);
		}
	}
	return lowest;
}

static struct split_function with_second_part(const struct module *module,
					      struct code_range function)
{
	struct split_function split = { .parts = { function } };
	exit_list exits = { 0 };
	unsigned most = 1;

	split.entry =
		(struct code_range){ function.start, find_exits(module, function, false, &exits) };
	vec_each(exit, &exits) {
		if (exit->branches > most) {
			most = exit->branches;
			split.parts[1] = exit->function;
		}
	}
	vec_deinit(&exits);
	return split;
}

static struct code_range exported_function(const struct region *region, const char *name)
{
	struct code_range function = { 0 };
	uint64_t address = runtime_symbol(region, name);

	if (address)
		cfi_function(region->module->cfi, address - region->bias, &function);
	return function;
}

/* It is the first large function on the way down from PyGC_Collect. */
static struct code_range find_collector(const struct region *region)
{
	struct code_range largest = { 0 };
	exit_list reached = { 0 };
	size_t done = 0;

	vec_push(&reached, (struct exit){ exported_function(region, "PyGC_Collect"), 0 });
	for (int depth = 0; depth < MAX_COLLECTOR_DEPTH && !largest.limit; depth++) {
		for (size_t level_end = reached.count; done < level_end; done++)
			find_exits(region->module, reached.items[done].function, true, &reached);
		for (size_t i = done; i < reached.count; i++) {
			struct code_range function = reached.items[i].function;

			if (function.limit - function.start >
			    MAX(largest.limit - largest.start, LEAST_COLLECTOR_BYTES))
				largest = function;
		}
	}
	vec_deinit(&reached);
	return largest;
}

void landmarks_find(struct landmarks *landmarks, const struct region *region)
{
	const struct module *module = region->module;

	*landmarks = (struct landmarks){
		.module_serial = module->serial,
		.is_shared = !strcasestr(path_basename(region->path), "python"),
		.evaluator = with_second_part(
			module, exported_function(region, "_PyEval_EvalFrameDefault")),
		.collector = with_second_part(module, find_collector(region)),
	};
}

bool landmarks_is_interpreter(const struct landmarks *landmarks, const struct raw_frame *frame)
{
	const struct region *region = frame->region;

	return region && region->module && region->module->serial == landmarks->module_serial;
}

static bool is_in(const struct landmarks *landmarks, const struct split_function *function,
		  const struct raw_frame *frame)
{
	return landmarks_is_interpreter(landmarks, frame) &&
	       (holds(function->parts[0], frame->address - frame->region->bias) ||
		holds(function->parts[1], frame->address - frame->region->bias));
}

bool landmarks_is_evaluator(const struct landmarks *landmarks, const struct raw_frame *frame)
{
	return is_in(landmarks, &landmarks->evaluator, frame);
}

bool landmarks_is_entering(const struct landmarks *landmarks, const struct raw_frame *frame)
{
	return landmarks_is_interpreter(landmarks, frame) &&
	       holds(landmarks->evaluator.entry, frame->address - frame->region->bias);
}

bool landmarks_is_collector(const struct landmarks *landmarks, const struct raw_frame *frame)
{
	return is_in(landmarks, &landmarks->collector, frame);
}

static bool is_libc(const struct region *region)
{
	static const char *const prefixes[] = { "libc.", "libc-", "libpthread", "ld-musl" };

	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++) {
		if (text_starts_with(path_basename(region->path), prefixes[i]))
			return true;
	}
	return false;
}

bool landmarks_is_gil_wait(struct landmarks *landmarks, const struct raw_frame *frame)
{
	const struct region *region = frame->region;

	if (!region || !region->module || !is_libc(region))
		return false;

	uint64_t elf_pc = frame->address - region->bias;

	/* An older glibc has them in libpthread, and stubs in libc. */
	if (!landmarks->libc_serial ||
	    (region->serial != landmarks->libc_serial && strstr(region->path, "/libpthread"))) {
		landmarks->libc_serial = region->serial;
		landmarks->timed_wait = exported_function(region, "pthread_cond_timedwait");
		landmarks->wait = exported_function(region, "pthread_cond_wait");
	}
	return region->serial == landmarks->libc_serial &&
	       (holds(landmarks->timed_wait, elf_pc) || holds(landmarks->wait, elf_pc));
}

bool landmarks_is_greenlet(const struct region *region)
{
	return region && text_starts_with(path_basename(region->path), "_greenlet.");
}
