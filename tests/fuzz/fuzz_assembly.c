/* A .NET assembly, laid out both as a file and as a loaded image. */
#include "tests/unit/bytes_memory.h"
#include "unwind/runtimes/dotnet/metadata.h"

enum {
	BASE = 0x10000,
	ROWS = 12,
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct bytes_memory source = bytes_memory_at(BASE, data, size);
	AUTO(buffer_deinit) struct buffer name = { 0 };
	struct clr_metadata metadata;
	char file[CLR_TEXT_BYTES];

	for (int is_mapped = 0; is_mapped < 2; is_mapped++) {
		if (!clr_metadata_open(&metadata, &source.memory,
				       (struct clr_image){ BASE, size, is_mapped }))
			continue;
		clr_metadata_id(&metadata);
		if (clr_metadata_file(&metadata, file))
			buffer_add_text(&name, file);
		for (uint32_t row = 0; row < ROWS; row++)
			clr_metadata_add_method(&metadata, row, &name);
	}
	return 0;
}
