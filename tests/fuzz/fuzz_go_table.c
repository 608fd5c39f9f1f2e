/* Go's table of functions, followed by the data that it refers to. */
#include "tests/unit/bytes_memory.h"
#include "unwind/runtimes/go/callers.h"

enum {
	TEXT = 0x1000,
	PROBES = 8,
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct bytes_memory source = bytes_memory_at(TEXT, data, size);
	AUTO(go_sites_deinit) struct go_sites sites = { 0 };
	struct go_function function;

	if (!go_table_open(&source.memory, TEXT, TEXT, TEXT, &sites.table))
		return 0;
	go_table_find_named(&sites.table, "main.main", &function);
	for (uint64_t i = 0; i < PROBES; i++) {
		uint64_t pc = TEXT + (sites.table.text_limit - TEXT) * i / PROBES;
		const struct go_site *site = go_sites_get(&sites, pc);

		if (site)
			go_callers_infer(&sites, site, pc);
	}
	return 0;
}
