/* The memory of a .NET process, from its range map on. It repeats, so every pointer leads on. */
#include "tests/unit/bytes_memory.h"
#include "unwind/runtimes/dotnet/method.h"

static size_t read_repeating(struct memory *memory, uint64_t address, void *bytes_out, size_t size)
{
	const struct bytes_memory *source = CONTAINER_OF(memory, struct bytes_memory, memory);

	for (size_t done = 0; done < size;)
		done += bytes_memory_read(memory, (address + done) % source->size,
					  (char *)bytes_out + done, size - done);
	return size;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct bytes_memory source = { { read_repeating }, 0, data, size };
	struct clr clr = { clr_offsets_for((struct clr_version){ .major = 10 }), 8 };
	AUTO(buffer_deinit) struct buffer texts = { 0 };
	struct clr_code_cache cache = { .images = &source.memory };
	struct clr_method method = { 0 };
	struct clr_code code;
	uint64_t pc;

	clr_rule_from_record(data, size, UINT8_MAX);
	if (size && memory_read_u64(&source.memory, 0, &pc) &&
	    clr_code_find(&clr, &source.memory, &cache, pc, &code) == CODE_METHOD &&
	    clr_method_identify(&clr, &source.memory, &source.memory, code.descriptor, &method))
		clr_method_name(&method, &source.memory, &texts);
	return 0;
}
