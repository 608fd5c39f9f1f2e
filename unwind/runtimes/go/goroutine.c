#include "unwind/runtimes/go/goroutine.h"

enum {
	STATUS_SCANNING = 0x1000, /* The collector reads the stack, which changes nothing. */
};

bool goroutine_read(struct memory *memory, const struct go_layout *layout, uint64_t address,
		    struct goroutine *goroutine_out)
{
	uint8_t g[G_READ_BYTES];

	*goroutine_out = (struct goroutine){ 0 };
	if (!address || !memory_read(memory, address, g, sizeof(g)))
		return false;
	*goroutine_out = (struct goroutine){
		.low = go_word(g, G_STACK_LOW),
		.high = go_word(g, G_STACK_HIGH),
		.saved_sp = go_word(g, G_SAVED_SP),
		.saved_pc = go_word(g, G_SAVED_PC),
		.saved_lr = go_word(g, layout->g_saved_lr),
		.syscall_sp = go_word(g, layout->g_syscall_sp),
		.syscall_pc = go_word(g, layout->g_syscall_pc),
		.m = go_word(g, G_M),
		.start_pc = go_word(g, layout->g_start_pc),
		.id = go_word(g, G_SELF) == address ? go_word(g, layout->g_id) : 0,
		.status = (uint32_t)go_word(g, layout->g_status) & ~STATUS_SCANNING,
		.wait_reason = g[layout->g_wait_reason],
	};
	return true;
}
