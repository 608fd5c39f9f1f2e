#include "unwind/runtimes/survey.h"

#include "unwind/loader.h"
#include "unwind/pool.h"
#include "unwind/runtimes/probes.h"
#include "unwind/runtimes/runtime.h"

struct surveyor {
	struct pool *pool;
	struct probes probes;
};

struct surveyor *surveyor_create(void)
{
	struct surveyor *surveyor = xcalloc(1, sizeof(*surveyor));

	surveyor->pool = pool_create(NULL);
	return surveyor;
}

void surveyor_destroy(struct surveyor *surveyor)
{
	if (!surveyor)
		return;
	probes_deinit(&surveyor->probes);
	pool_destroy(surveyor->pool);
	free(surveyor);
}

bool survey_process(struct surveyor *surveyor, pid_t pid, struct survey *survey_out)
{
	struct load_request request = { .pool = surveyor->pool, .pid = pid, .tid = pid };
	area_list areas = { 0 };
	struct layout *layout = loader_load(&request, &areas);
	struct runtime_process process;

	vec_deinit(&areas);
	if (!layout)
		return false;
	runtime_process_init(&process, layout);
	for (size_t row = 0; runtime_table[row] && !survey_out->runtime; row++) {
		const struct region *region = probes_find(&surveyor->probes, layout, row);

		if (!region)
			continue;
		survey_out->runtime = runtime_table[row]->name;
		runtime_table[row]->describe(&process, region, survey_out);
	}
	runtime_process_deinit(&process);
	layout_release(layout);
	return true;
}

void survey_deinit(struct survey *survey)
{
	vec_each(name, &survey->names)
		free(*name);
	vec_deinit(&survey->names);
	*survey = (struct survey){ 0 };
}
