/* The walker, on this process's own libraries and on a stack and registers that are the input. */
#include <unistd.h>

#include "attach/arch/cpu.h"
#include "base/cursor.h"
#include "unwind/loader.h"
#include "unwind/machine.h"
#include "unwind/pool.h"
#include "unwind/walk.h"

#define STACK_ADDRESS UINT64_C(0x7000000)

static struct layout *layout;
static struct walker walker;

/* Random bytes would hardly ever point anywhere, so most words are made to. */
static uint64_t take_word(struct cursor *input)
{
	uint64_t kind = cursor_uint(input, 1), offset = cursor_uint(input, 3);
	const struct region *region = &layout->regions.items[kind / 4 % layout->regions.count];

	if (kind % 4 == 0)
		return offset;
	if (kind % 4 == 1)
		return STACK_ADDRESS + offset % 512 * 8;
	return region->start + offset % (region->limit - region->start);
}

static void check(const struct raw_stack *stack)
{
	vec_each(frame, &stack->frames) {
		if (frame->address < frame->region->start || frame->address >= frame->region->limit)
			abort();
		for (const struct raw_frame *callee = stack->frames.items; callee < frame;
		     callee++) {
			if (callee->sp == frame->sp && callee->address == frame->address)
				abort();
		}
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO(snapshot_deinit) struct snapshot snapshot = { .arch = cpu_native_arch };
	AUTO(raw_stack_deinit) struct raw_stack stack = { 0 };
	struct cursor input = cursor_over(data, size);
	static area_list areas;
	uint64_t other_sp;

	if (!layout)
		layout = loader_load(&(struct load_request){ .pool = pool_create(NULL),
							     .pid = getpid(),
							     .tid = getpid() },
				     &areas);
	if (!layout)
		abort();
	snapshot.registers.pc = take_word(&input);
	for (uint64_t count = cursor_uint(&input, 1) % 4; count; count--)
		registers_set(&snapshot.registers, cursor_uint(&input, 1) % REGISTERS_MAX,
			      take_word(&input));
	registers_set(&snapshot.registers, snapshot.arch->stack_pointer, STACK_ADDRESS);
	while (cursor_left(&input))
		buffer_add(&snapshot.bytes, &(uint64_t){ take_word(&input) }, sizeof(uint64_t));
	vec_push(&snapshot.chunks,
		 (struct snapshot_chunk){ STACK_ADDRESS, 0, snapshot.bytes.size });
	machine_find_interrupted_sp(&snapshot, snapshot.chunks.items, STACK_ADDRESS, &other_sp);
	walk_run(&(struct walk){ .walker = &walker, .layout = layout, .snapshot = &snapshot },
		 &stack);
	check(&stack);
	return 0;
}
