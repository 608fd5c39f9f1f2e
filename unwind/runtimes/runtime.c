#include "unwind/runtimes/runtime.h"

#include "base/file.h"
#include "base/proc.h"
#include "base/text.h"
#include "unwind/namer.h"
#include "unwind/symbols/elf_symbols.h"

enum {
	MAX_TEXT_BYTES = 4096
};

bool runtime_keeps_library(const char *path)
{
	for (size_t row = 0; runtime_table[row]; row++) {
		if (text_matches_any(path_basename(path), runtime_table[row]->lasting_libraries))
			return true;
	}
	return false;
}

static bool push(struct raw_stack *stack, struct raw_frame frame)
{
	if (stack->frames.count >= STACK_MAX_FRAMES) {
		stack->end = WALK_TOO_DEEP;
		return false;
	}
	vec_push(&stack->frames, frame);
	return true;
}

static void add_text(struct buffer *texts, const char *text)
{
	buffer_add(texts, text, strnlen(text, MAX_TEXT_BYTES));
	buffer_add_byte(texts, 0);
}

static bool add_named(struct runtime_walk *walk, const struct language_frame *frame)
{
	struct raw_stack *stack = walk->stack;
	struct raw_frame raw = { .address = frame->address,
				 .sp = frame->sp,
				 .runtime = walk->runtime,
				 .text_offset = stack->texts.size,
				 .start_line = frame->start_line,
				 .line = frame->line,
				 .is_named = true,
				 .is_inlined = frame->is_inlined };

	if (!push(stack, raw))
		return false;
	add_text(&stack->texts, frame->name);
	add_text(&stack->texts, frame->file ?: "");
	return true;
}

bool runtime_add_frame(struct runtime_walk *walk, const struct language_frame *frame)
{
	if (walk->process->options->frames != FRAMES_NATIVE || walk->runtime->is_native_code)
		return add_named(walk, frame);
	if (frame->is_inlined || !frame->address)
		return true;

	struct raw_frame raw = { .region = layout_find(walk->stack->layout, frame->address),
				 .address = frame->address,
				 .sp = frame->sp };

	if (raw.region)
		return push(walk->stack, raw);
	return add_named(walk,
			 &(struct language_frame){ .name = FRAME_GENERATED, .sp = frame->sp });
}

bool runtime_add_native_frame(struct runtime_walk *walk, const struct position *position)
{
	uint64_t address = position->registers.pc - position->is_return;
	struct raw_frame raw = { .region = layout_find(walk->stack->layout, address),
				 .address = address,
				 .is_exact = !position->is_return,
				 .sp = position_sp(position, walk->snapshot->arch) };

	if (raw.region)
		return push(walk->stack, raw);
	walk->stack->end = WALK_NO_CODE;
	return false;
}

size_t runtime_copy_chunk(struct snapshot *snapshot, uint64_t address, size_t size)
{
	struct live_memory live = live_memory_of(snapshot->tid);

	size = live.memory.read(&live.memory, address, buffer_reserve(&snapshot->bytes, size),
				size);
	vec_push(&snapshot->chunks, (struct snapshot_chunk){ address, snapshot->bytes.size, size });
	snapshot->bytes.size += size;
	return size;
}

pid_t runtime_inner_tid(const struct runtime_process *process, pid_t tid)
{
	if (tid == process->pid)
		return process->inner_pid;
	return process->pid == process->inner_pid ? tid : proc_inner_pid(tid);
}

uint64_t runtime_symbol(const struct region *region, const char *name)
{
	uint64_t address;

	return elf_symbol_address(region->module->fd, name, &address) ? region->bias + address : 0;
}

static size_t read_process(struct memory *memory, uint64_t address, void *bytes_out, size_t size)
{
	struct runtime_process *process = CONTAINER_OF(memory, struct runtime_process, live.memory);
	struct live_memory live = live_memory_of(process->live.tid);
	size_t got = live.memory.read(&live.memory, address, bytes_out, size);

	if (got || process->spare_tid == live.tid)
		return got;
	live.tid = process->spare_tid;
	got = live.memory.read(&live.memory, address, bytes_out, size);
	if (got)
		process->live.tid = live.tid;
	return got;
}

void runtime_process_init(struct runtime_process *process, struct layout *layout)
{
	*process = (struct runtime_process){ .pid = layout->pid,
					     .inner_pid = layout->inner_pid,
					     .layout = layout_hold(layout),
					     .live = { .memory.read = read_process, layout->pid },
					     .spare_tid = layout->pid };
}

void runtime_process_deinit(struct runtime_process *process)
{
	layout_release(TAKE(process->layout));
}
