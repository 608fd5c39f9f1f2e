/* Takes the input for an ELF file, and names addresses all over its code. */
#include <sys/mman.h>

#include "base/file.h"
#include "base/random.h"
#include "unwind/symbols/elf_symbols.h"
#include "unwind/symbols/symbolizer.h"

enum {
	OFFSETS_MAX = 1024,
	WINDOW_BYTES = 16,
};

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);
size_t LLVMFuzzerMutate(uint8_t *bytes, size_t size, size_t max_size);
size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t max_size, unsigned seed);

/* Changes bytes in place: inserting one would move every section from under its header. */
size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t max_size, unsigned seed)
{
	struct random random = { seed };

	if (size < 2 * WINDOW_BYTES || !random_below(&random, 64))
		return LLVMFuzzerMutate(bytes, size, max_size);
	for (uint64_t count = 1 + random_below(&random, 4); count; count--)
		LLVMFuzzerMutate(bytes + random_below(&random, size - WINDOW_BYTES), WINDOW_BYTES,
				 WINDOW_BYTES);
	return size;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	AUTO_CLOSE int fd = memfd_create("input", 0);
	AUTO(catalog_deinit) struct catalog catalog = { 0 };
	struct symbolizer_source source = { fd, size % 2 ? "[vdso]" : "/absent/input", -1, 0 };
	struct debug_search search = { 0 };
	line_list lines = { 0 };
	struct error ignored;
	uint64_t elf_pc;

	if (!file_write_all(fd, bytes, size))
		abort();
	elf_symbol_address(fd, "main", &elf_pc);

	struct symbolizer *symbolizer = symbolizer_open(&search, &source, &ignored);

	for (size_t offset = 0; symbolizer && offset < size; offset += size / OFFSETS_MAX + 1) {
		if (!symbolizer_elf_pc(symbolizer, offset, &elf_pc))
			continue;
		symbolizer_name(symbolizer, elf_pc, NULL, &catalog, &lines);
		if (!lines.count)
			abort();
	}
	symbolizer_destroy(symbolizer);
	vec_deinit(&lines);
	return 0;
}
