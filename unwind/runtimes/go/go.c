#include "unwind/runtimes/go/go.h"

#include <stdio.h>

#include "unwind/runtimes/go/parked.h"
#include "unwind/runtimes/go/steps.h"

#define FALLBACK \
	"so it is walked as native code, which names nothing in a stripped program and can miss callers."

struct go {
	struct memory file; /* The table is read from the file, which outlasts the process. */
	const struct module *module;
	uint64_t bias;

	const struct go_layout *layout;
	struct go_globals globals;
	struct go_sites sites;
	struct go_threads threads;
	struct go_parked parked;
};

static bool probe(const struct region *region)
{
	struct go_version version;

	return go_version_read(region->module, &version);
}

static void describe(__attribute__((unused)) struct runtime_process *process,
		     const struct region *region, struct survey *survey)
{
	struct go_version version;

	if (go_version_read(region->module, &version))
		snprintf(survey->version, sizeof(survey->version), "%s", version.text);
}

static const struct go_layout *choose_layout(const struct module *module, struct notes *notes)
{
	struct go_version version;

	go_version_read(module, &version);
	if (module->arch->word_bytes != sizeof(uint64_t))
		notes_add(notes, "sampler cannot read Go on %s, " FALLBACK, module->arch->name);
	else if (!*version.text)
		notes_add(notes, "A Go program is older than 1.18 or hides its version, " FALLBACK);
	else if (!go_layout_for(version.minor))
		notes_add(notes, "sampler does not know Go %s, " FALLBACK, version.text);
	else
		return go_layout_for(version.minor);
	return NULL;
}

static size_t read_file(struct memory *memory, uint64_t address, void *bytes_out, size_t size)
{
	const struct go *go = CONTAINER_OF(memory, struct go, file);

	return module_read(go->module, address - go->bias, bytes_out, size);
}

static void find_callback(struct go *go)
{
	struct go_function function;

	if (go_table_find_named(&go->sites.table, "runtime.cgocallback", &function)) {
		go->threads.callback = function.entry;
		go->threads.callback_limit = function.limit;
	}
}

static enum attach_result attach(struct runtime_process *process, const struct region *region,
				 void **state_out)
{
	AUTO_FREE struct go *go = xcalloc(1, sizeof(*go));
	const struct go_globals *globals = &go->globals;
	const struct go_table *table = &go->sites.table;

	go->file.read = read_file;
	go->module = region->module;
	go->bias = region->bias;
	go->layout = choose_layout(region->module, process->notes);
	if (!go->layout)
		return ATTACH_REFUSED;
	if (!go_globals_find(region, go->layout, &process->live.memory, &go->globals))
		return ATTACH_LATER;
	if (!go_table_open(&go->file, globals->table, globals->text, globals->funcdata,
			   &go->sites.table)) {
		notes_add(process->notes, "The Go table of %s cannot be read, " FALLBACK,
			  region->path);
		return ATTACH_REFUSED;
	}
	go->threads = (struct go_threads){ .process = process,
					   .layout = go->layout,
					   .globals = globals,
					   .text = table->text,
					   .text_limit = table->text_limit };
	go->parked = (struct go_parked){
		go->layout, globals, &go->sites, region->module->arch, &process->live.memory,
		{ NULL }
	};
	find_callback(go);
	*state_out = TAKE(go);
	return ATTACH_DONE;
}

static void detach(void *state)
{
	struct go *go = state;

	go_parked_deinit(&go->parked);
	go_threads_deinit(&go->threads);
	go_sites_deinit(&go->sites);
	free(go);
}

static uint64_t bound_stack(void *state, const struct snapshot *snapshot)
{
	return go_threads_bound(&((struct go *)state)->threads, snapshot);
}

static void capture(void *state, struct snapshot *snapshot)
{
	go_threads_capture(&((struct go *)state)->threads, snapshot);
}

static enum step_result step(void *state, struct runtime_walk *walk, struct position *position)
{
	struct go *go = state;

	go_sites_trim(&go->sites);
	return go_step(&go->sites, go->layout, walk, position);
}

static bool resume(void *state, struct runtime_walk *walk, struct position *position)
{
	return go_resume(&((struct go *)state)->sites, walk, position);
}

static struct task_census find_tasks(void *state, __attribute__((unused)) int64_t deadline_ns)
{
	return go_parked_count(&((struct go *)state)->parked);
}

static enum task_result read_task(void *state, size_t index, struct runtime_walk *walk,
				  struct snapshot *snapshot_out)
{
	return go_parked_read(&((struct go *)state)->parked, index, &walk->stack->owner,
			      snapshot_out);
}

const struct runtime runtime_go = {
	.name = "go",
	.is_native_code = true,
	.probe = probe,
	.describe = describe,
	.attach = attach,
	.detach = detach,
	.bound_stack = bound_stack,
	.capture = capture,
	.step = step,
	.resume = resume,
	.find_tasks = find_tasks,
	.read_task = read_task,
};
