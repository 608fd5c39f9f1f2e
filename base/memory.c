#include "base/memory.h"

#include <sys/uio.h>

#include "base/alloc.h"

static size_t read_live(struct memory *memory, uint64_t address, void *bytes_out, size_t size)
{
	struct live_memory *live = CONTAINER_OF(memory, struct live_memory, memory);
	struct iovec local = { bytes_out, size }, remote = { (void *)(uintptr_t)address, size };
	ssize_t got = process_vm_readv(live->tid, &local, 1, &remote, 1, 0);

	return got < 0 ? 0 : got;
}

struct live_memory live_memory_of(pid_t tid)
{
	return (struct live_memory){ .memory.read = read_live, .tid = tid };
}
