/* method_names ASSEMBLY: prints the name of each method of a .NET assembly, in order of row. */
#include <fcntl.h>
#include <stdio.h>

#include "base/file.h"
#include "tests/unit/bytes_memory.h"
#include "unwind/runtimes/dotnet/metadata.h"

int main(int argc, char **argv)
{
	AUTO(buffer_deinit) struct buffer file = { 0 }, name = { 0 };
	struct clr_metadata metadata;

	if (argc != 2 || !file_read_at(AT_FDCWD, argv[1], UINT32_MAX, &file))
		return 1;

	struct bytes_memory source = bytes_memory_at(0, file.bytes, file.size);

	if (!clr_metadata_open(&metadata, &source.memory, (struct clr_image){ .size = file.size }))
		return 1;
	for (uint32_t row = 1; clr_metadata_add_method(&metadata, row, &name); row++) {
		puts(buffer_text(&name));
		name.size = 0;
	}
	return 0;
}
