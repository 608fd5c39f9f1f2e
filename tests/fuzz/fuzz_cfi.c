/*
 * ELF headers, CFI and code. The input is a list of changes to a real file, the dynamic linker,
 * aimed at the parts that are read. Then its rows are decoded and applied.
 */
#include <fcntl.h>
#include <link.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/cursor.h"
#include "base/file.h"
#include "unwind/code/prologue.h"
#include "unwind/machine.h"
#include "unwind/rebuild.h"
#include "unwind/row_cache.h"
#include "unwind/snapshot_memory.h"
#include "unwind/step.h"

enum {
	WINDOW_BYTES = 1024,
	PCS = 24,
};

static struct buffer original;
static size_t windows[6]; /* File offsets. */
static uint64_t code_start;

static int load_original(struct dl_phdr_info *info, __attribute__((unused)) size_t size,
			 __attribute__((unused)) void *unused)
{
	if (info->dlpi_addr != getauxval(AT_BASE) ||
	    !file_read_at(AT_FDCWD, info->dlpi_name, SIZE_MAX, &original))
		return 0;
	windows[1] = ((const ElfW(Ehdr) *)original.bytes)->e_shoff;
	for (const ElfW(Phdr) *part = info->dlpi_phdr; part < info->dlpi_phdr + info->dlpi_phnum;
	     part++) {
		if (part->p_type == PT_DYNAMIC)
			windows[2] = part->p_offset;
		if (part->p_type != PT_GNU_EH_FRAME)
			continue;

		const int32_t *table = (const void *)(original.bytes + part->p_offset);

		windows[3] = part->p_offset;
		windows[4] = part->p_offset + part->p_filesz;
		windows[5] = code_start = part->p_vaddr + table[3];
	}
	return 1;
}

static void exercise(struct module *module)
{
	static uint64_t stack[256];
	struct region region = { .module = module, .path = "" };
	struct snapshot_chunk chunk = { .size = sizeof(stack) };
	struct snapshot snapshot = { .arch = module->arch,
				     .chunks = { &chunk, 1, 1 },
				     .bytes = { .bytes = (char *)stack } };
	struct step_context steps = { &snapshot, machine_for(module->arch)->preserved };
	AUTO(row_cache_deinit) struct row_cache rows = { 0 };
	struct code_range function;

	for (uint64_t i = 0; i < PCS; i++) {
		uint64_t pc = code_start + i * i * 4;
		struct position position = { .registers = { .pc = pc, .known = UINT32_MAX } };

		step_by_row(&steps, row_cache_get(&rows, &region, pc, i % 2), 0, &position);
		if (i % 8 == 0 && cfi_function(module->cfi, pc, &function))
			prologue_measure(module, function, pc);
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (!original.size && !dl_iterate_phdr(load_original, NULL))
		abort();

	AUTO_FREE char *bytes = xmemdup(original.bytes, original.size);
	struct cursor changes = cursor_over(data, size);
	bool from_memory = cursor_uint(&changes, 1) % 8 == 1;
	struct snapshot_chunk whole = { .size = original.size };
	struct snapshot image = { .chunks = { &whole, 1, 1 }, .bytes.bytes = bytes };
	struct snapshot_memory memory = snapshot_memory_of(&image);

	while (cursor_left(&changes)) {
		uint64_t where = cursor_uint(&changes, 2);
		size_t window = windows[where / WINDOW_BYTES % ARRAY_SIZE(windows)];

		bytes[(window + where % WINDOW_BYTES) % original.size] =
			(char)cursor_uint(&changes, 1);
	}

	struct module *module =
		module_create(from_memory ? rebuild_loaded(&memory.memory, 0)
					  : rebuild_verbatim(&memory.memory, 0, original.size),
			      1);

	if (module)
		exercise(module);
	module_destroy(module);
	return 0;
}
