#include "unwind/runtimes/probes.h"

#include "unwind/runtimes/runtime.h"

enum {
	ANSWER_NO = 1,
	ANSWER_YES,
	MAX_ANSWERS = 1 << 15,
};

const struct region *probes_find(struct probes *probes, const struct layout *layout, size_t row)
{
	if (probes->answers.count > MAX_ANSWERS)
		map_clear(&probes->answers);
	vec_each(region, &layout->regions) {
		if (!region->module)
			continue;

		uint64_t key = hash_combine(region->module->serial, row);

		if (!map_get(&probes->answers, key))
			map_put(&probes->answers, key,
				runtime_table[row]->probe(region) ? ANSWER_YES : ANSWER_NO);
		if (map_get(&probes->answers, key) == ANSWER_YES)
			return region;
	}
	return NULL;
}

void probes_deinit(struct probes *probes)
{
	map_deinit(&probes->answers);
}
