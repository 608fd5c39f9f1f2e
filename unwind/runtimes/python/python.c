#include "unwind/runtimes/python/python.h"

#include <stdio.h>

#include "base/file.h"
#include "base/text.h"
#include "unwind/runtimes/python/parked.h"
#include "unwind/runtimes/python/thread_names.h"
#include "unwind/runtimes/python/weave.h"

struct python {
	struct python_binary binary;
	struct code_cache codes;
	struct capturer capturer;
	struct weaver weaver;
	struct thread_names names;
	struct parked_tasks tasks;
};

/* Extension modules that are often linked into the interpreter. */
static const char *const built_in_modules[] = {
	"_bisect_*", "_csv_*",	   "_datetime_*", "_elementtree_*", "_heapq_*",	 "_io_*",
	"_json_*",   "_pickle_*",  "_random_*",	  "_socket_*",	    "_sre_*",	 "_struct_*",
	"array_*",   "binascii_*", "math_*",	  "os_*",	    "pyexpat_*", "select_*",
	"sock_*",    "sre_*",	   "time_*",	  "zlib_*",	    NULL,
};

static bool probe(const struct region *region)
{
	return (region->is_program || text_starts_with(path_basename(region->path), "libpython")) &&
	       runtime_symbol(region, "Py_GetVersion");
}

static void describe(struct runtime_process *process, const struct region *region,
		     struct survey *survey)
{
	struct python_version version;

	if (python_version_read(process, region, &version))
		snprintf(survey->version, sizeof(survey->version), "%s", version.text);
}

static enum attach_result attach(struct runtime_process *process, const struct region *region,
				 void **state_out)
{
	struct python_binary binary;
	enum attach_result result = python_binary_read(process, region, &binary);

	if (result != ATTACH_DONE)
		return result;

	struct python *python = xcalloc(1, sizeof(*python));

	python->binary = binary;
	code_cache_init(&python->codes, &python->binary, process);
	landmarks_find(&python->weaver.landmarks, region);
	*state_out = python;
	return result;
}

static void detach(void *state)
{
	struct python *python = state;

	parked_tasks_deinit(&python->tasks);
	thread_names_deinit(&python->names);
	weaver_deinit(&python->weaver);
	capturer_deinit(&python->capturer);
	code_cache_deinit(&python->codes);
	free(python);
}

static void capture(void *state, struct snapshot *snapshot)
{
	struct python *python = state;

	capturer_run(&python->capturer, &python->codes, snapshot);
}

static void weave(void *state, struct runtime_walk *walk)
{
	struct python *python = state;

	weaver_run(&python->weaver, &python->codes, walk);
}

static void name_thread(void *state, struct runtime_walk *walk, struct buffer *name_out)
{
	struct python *python = state;

	thread_names_add(&python->names, &python->binary, walk, name_out);
}

static struct task_census find_tasks(void *state, int64_t deadline_ns)
{
	struct python *python = state;

	return parked_tasks_find(&python->tasks, &python->codes, deadline_ns);
}

static enum task_result read_task(void *state, size_t index, struct runtime_walk *walk,
				  struct snapshot *snapshot_out)
{
	struct python *python = state;

	(void)snapshot_out; /* A parked task has no native frames. */
	return parked_tasks_read(&python->tasks, &python->codes, index, walk);
}

const struct runtime runtime_python = {
	.name = "python",
	.visible_plumbing = built_in_modules,
	.probe = probe,
	.describe = describe,
	.attach = attach,
	.detach = detach,
	.capture = capture,
	.weave = weave,
	.name_thread = name_thread,
	.find_tasks = find_tasks,
	.read_task = read_task,
};
