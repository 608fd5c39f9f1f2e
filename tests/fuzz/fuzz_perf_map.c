/* The first byte says where the text is split in two. */
#include "unwind/symbols/perf_map.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	AUTO(perf_map_deinit) struct perf_map map = { 0 };

	if (!size)
		return 0;

	const char *text = (const char *)bytes + 1;
	size_t split = bytes[0] % size;

	perf_map_feed(&map, text, split);
	perf_map_feed(&map, text + split, size - 1 - split);
	vec_each(entry, &map.entries) {
		if (!perf_map_find(&map, entry->start) ||
		    !perf_map_find(&map, entry->start + entry->size - 1))
			abort();
	}
	return 0;
}
