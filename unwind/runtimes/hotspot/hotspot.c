#include "unwind/runtimes/hotspot/hotspot.h"

#include <stdatomic.h>

#include "base/file.h"
#include "base/proc.h"
#include "unwind/runtimes/hotspot/anchors.h"
#include "unwind/runtimes/hotspot/command.h"
#include "unwind/runtimes/hotspot/threads.h"
#include "unwind/runtimes/hotspot/top.h"

#define LIBRARY "libjvm.so"

enum {
	COMMAND_BYTES = 4096,
	MAX_STUB_PUSH_BYTES = 1024, /* Between an anchor's sp and that of the call. */
};

enum phase {
	PHASE_STARTING,
	PHASE_RUNNING, /* The tables and the code heaps are fixed, so a capture may read them. */
	PHASE_REFUSED,
};

struct jvm {
	struct runtime_process *process;
	const struct module *library; /* Only compared. */
	_Atomic enum phase phase;
	struct tables tables;
	struct code code;
	struct threads threads;

	/* The present walk. */
	struct trail trail;
	const struct java_thread *thread;
	struct anchor anchor;
};

static bool probe(const struct region *region)
{
	return strcmp(path_basename(region->path), LIBRARY) == 0 ||
	       strcmp(region->module->soname ?: "", LIBRARY) == 0;
}

static void describe(struct runtime_process *process, const struct region *region,
		     struct survey *survey)
{
	struct tables tables = { 0 };
	struct reader reader = { &tables, &process->live.memory, false };
	char command[COMMAND_BYTES];
	size_t size = 0;

	if (region->module->arch->word_bytes != 8 || !tables_locate(&tables, region))
		return;
	tables_load(&tables, &process->live);
	command_read_version(&reader, survey->version, sizeof(survey->version));
	read_text(&reader, read_field(&reader, 0, VM_COMMAND), command, sizeof(command));

	AUTO_FREE char *words = proc_read(process->pid, "cmdline", &size);

	command_add_names(command, words ?: "", words ? size : 0, survey);
}

static void explain(const struct runtime_process *process, const char *reason)
{
	notes_add(process->notes, "The JVM in process %d %s, so it has only native frames.",
		  process->pid, reason);
}

static enum attach_result attach(struct runtime_process *process, const struct region *region,
				 void **state_out)
{
	const struct arch *arch = region->module->arch;
	AUTO_FREE struct jvm *jvm = xcalloc(1, sizeof(*jvm));

	if (arch->word_bytes != 8 || !tables_locate(&jvm->tables, region)) {
		explain(process, arch->word_bytes == 8 ? "is not HotSpot" : "is a 32-bit one");
		return ATTACH_REFUSED;
	}
	jvm->process = process;
	jvm->library = region->module;
	jvm->code = (struct code){ .tables = &jvm->tables, .arch = arch, .live = &process->live };
	jvm->trail.code = &jvm->code;
	threads_init(&jvm->threads, &jvm->tables, arch, process);
	*state_out = TAKE(jvm);
	return ATTACH_DONE;
}

static void detach(void *state)
{
	struct jvm *jvm = state;

	code_deinit(&jvm->code);
	threads_deinit(&jvm->threads);
	free(jvm);
}

static enum phase refuse(struct jvm *jvm, const char *lacking)
{
	struct reader reader = { &jvm->tables, &jvm->process->live.memory, false };
	char version[32];

	command_read_version(&reader, version, sizeof(version));

	AUTO_FREE char *reason =
		xasprintf("(version %s) is not supported: it lacks %s", version, lacking);

	explain(jvm->process, reason);
	return PHASE_REFUSED;
}

/* Each walk asks, so that the first Java frame is not missed. That is cheap once it has tables. */
static enum phase try_to_start(struct jvm *jvm)
{
	struct tables *tables = &jvm->tables;
	struct reader reader = { tables, &jvm->process->live.memory, false };
	char info[128];

	if (!vm_value(tables, VM_CALL_STUB_RETURN))
		tables_load(tables, &jvm->process->live);
	read_text(&reader, read_field(&reader, 0, VM_INFO), info, sizeof(info));
	if (strstr(info, "Zero VM"))
		return refuse(jvm, "generated code");
	reader.failed = false;
	jvm->trail.call_stub_return = read_field(&reader, 0, VM_CALL_STUB_RETURN);
	if (!jvm->trail.call_stub_return) {
		if (!reader.failed || !vm_has(tables, VM_CALL_STUB_RETURN))
			notes_add(jvm->process->notes,
				  "A JVM was still starting, so its first samples have only native "
				  "frames.");
		return PHASE_STARTING;
	}
	tables_load(tables, &jvm->process->live); /* They may have been half filled. */
	if (!read_field(&reader, 0, VM_CALL_STUB_RETURN) && vm_has(tables, VM_CALL_STUB_RETURN))
		return PHASE_STARTING; /* It has just ended. */
	if (tables_lack(tables))
		return refuse(jvm, tables_lack(tables));
	return code_heaps_load(&reader, &jvm->code.heaps) ? PHASE_RUNNING
							  : refuse(jvm, "a code cache");
}

/* The anchor is all that cannot be read later, and generated code needs none. */
static void capture(void *state, struct snapshot *snapshot)
{
	struct jvm *jvm = state;

	if (jvm->phase != PHASE_RUNNING ||
	    code_heaps_hold(&jvm->code.heaps, snapshot->registers.pc))
		return;

	uint64_t thread = threads_recall(&jvm->threads, snapshot->tid);
	struct live_memory live = live_memory_of(snapshot->tid);

	if (thread) {
		struct anchor anchor = anchor_read(&jvm->tables, &live.memory, thread);

		buffer_add(&snapshot->extra, &anchor, sizeof(anchor));
	}
}

static void begin(void *state, struct runtime_walk *walk, struct position *position)
{
	struct jvm *jvm = state;
	const struct anchor *captured = walk->captured;

	jvm->thread = NULL;
	if (jvm->phase == PHASE_STARTING)
		jvm->phase = try_to_start(jvm);
	if (jvm->phase != PHASE_RUNNING)
		return;
	jvm->trail.walk = walk;
	code_begin(&jvm->code, walk->snapshot);
	jvm->thread = threads_look(&jvm->threads, walk->snapshot->tid);
	jvm->anchor = (struct anchor){ 0 };
	if (walk->captured_size == sizeof(*captured) && captured->thread == jvm->thread->address)
		jvm->anchor = *captured;
	else if (jvm->thread->address && !code_heaps_hold(&jvm->code.heaps, position->registers.pc))
		jvm->anchor = anchor_read_late(&jvm->trail, jvm->thread->address);
}

static struct position position_of(const struct arch *arch, const struct frame *frame)
{
	struct position position = { .registers.pc = frame->pc, .is_return = true };

	registers_set(&position.registers, arch->stack_pointer, frame->sp);
	registers_set(&position.registers, arch->frame_pointer, frame->fp);
	return position;
}

/* Of all generated code, only an upcall's stub makes calls while an older anchor is still set. */
static bool returns_to_anchor(struct jvm *jvm, const struct position *position)
{
	if (!position->is_return)
		return false;

	const struct site *site = site_find(&jvm->code, position->registers.pc, true);

	return !site || site->blob->kind != BLOB_UPCALL;
}

/* It takes a whole run of generated code's frames at once. */
static enum step_result step(void *state, struct runtime_walk *walk, struct position *position)
{
	struct jvm *jvm = state;
	const struct arch *arch = jvm->code.arch;
	struct anchor own = jvm->anchor.is_doubtful ? (struct anchor){ 0 } : jvm->anchor;
	struct frame frame;

	if (!code_heaps_hold(&jvm->code.heaps, position->registers.pc))
		return STEP_DECLINED;
	code_prefetch(&jvm->code, walk->snapshot, position_sp(position, arch));
	if (returns_to_anchor(jvm, position) && anchor_find(&jvm->trail, &own, &frame)) {
		/* The native walk took a stale word, or skipped frames: resume() marks that. */
		if (frame.sp - position_sp(position, arch) > MAX_STUB_PUSH_BYTES) {
			walk->stack->end = WALK_NO_CODE;
			return STEP_ENDED;
		}
		if (own.is_deoptimizing && frame.sp == own.frame.sp) {
			walk->stack->end = WALK_CHANGED;
			return STEP_ENDED;
		}
		*position = position_of(arch, &frame);
	}

	enum step_result result = top_step(&jvm->trail, position, &frame);

	if (result == STEP_MOVED && code_heaps_hold(&jvm->code.heaps, frame.pc))
		result = frames_follow(&jvm->trail, &frame);
	if (result == STEP_MOVED)
		*position = position_of(arch, &frame);
	return result;
}

/* Native code that cannot be unwound does not cost the Java frames that called it. */
static bool resume(void *state, struct runtime_walk *walk, struct position *position)
{
	struct jvm *jvm = state;
	enum walk_end end = walk->stack->end;
	struct frame frame;

	/* Without language frames nothing could mark the gap. */
	if (!jvm->thread || end == WALK_TOO_DEEP || end == WALK_CHANGED ||
	    jvm->anchor.is_deoptimizing || walk->process->options->frames == FRAMES_NATIVE ||
	    !anchor_find(&jvm->trail, &jvm->anchor, &frame))
		return false;
	*position = position_of(jvm->code.arch, &frame);
	return frame_add_gap(&jvm->trail, frame.sp);
}

/* How the JVM calls Java code, and how it starts a Java thread, is the same in every stack. */
static void weave(void *state, struct runtime_walk *walk)
{
	struct jvm *jvm = state;
	struct raw_stack *stack = walk->stack;
	size_t outermost = stack->frames.count;

	for (size_t i = 0; jvm->thread && i < stack->frames.count; i++) {
		if (is_call_stub(&jvm->trail, &stack->frames.items[i]))
			outermost = i;
	}
	for (size_t i = 0; jvm->thread && i < stack->frames.count; i++) {
		struct raw_frame *frame = &stack->frames.items[i];

		if (is_call_stub(&jvm->trail, frame) ||
		    (i > outermost && stack->end == WALK_COMPLETE && frame->region &&
		     frame->region->module == jvm->library)) {
			frame->runtime = walk->runtime;
			frame->is_plumbing = true;
		}
	}
}

static void name_thread(void *state, struct runtime_walk *walk, struct buffer *name_out)
{
	const struct java_thread *thread = ((struct jvm *)state)->thread;

	(void)walk;
	if (thread && thread->name.size)
		buffer_add(name_out, thread->name.bytes, thread->name.size);
}

const struct runtime runtime_hotspot = {
	.name = "java",
	.probe = probe,
	.describe = describe,
	.attach = attach,
	.detach = detach,
	.capture = capture,
	.begin = begin,
	.step = step,
	.resume = resume,
	.weave = weave,
	.name_thread = name_thread,
};
