#include "unwind/runtimes/dotnet/dotnet.h"

#include <stdio.h>

#include "base/file.h"
#include "base/proc.h"
#include "base/text.h"
#include "unwind/runtimes/dotnet/steps.h"

#define GLOBALS "g_dacTable" /* The first holds the address of the range map. */
#define LIBRARY "libcoreclr.so"
#define FALLBACK                                                                            \
	"so its managed code is walked by frame pointers, which can miss callers. For its " \
	"names, start it with DOTNET_PerfMapEnabled=1."

/* A single-file application has the runtime linked in. */
static bool probe(const struct region *region)
{
	return (region->is_program || strcmp(path_basename(region->path), LIBRARY) == 0) &&
	       runtime_symbol(region, GLOBALS);
}

/* In `dotnet [exec] [--OPTION VALUE]... App.dll`; NULL for a command such as `dotnet test`. */
static const char *find_application(const char *word, const char *end)
{
	bool is_value = false;

	for (word += strlen(word) + 1; word < end; word += strlen(word) + 1) {
		if (is_value || *word == '-')
			is_value = !is_value;
		else if (strcmp(word, "exec") != 0)
			break;
	}
	return word < end && (text_ends_with(word, ".dll") || text_ends_with(word, ".exe"))
		       ? path_basename(word)
		       : NULL;
}

static void describe(struct runtime_process *process, const struct region *region,
		     struct survey *survey)
{
	const struct region *program = process->layout->executable;
	struct clr_version version;
	size_t size;

	if (clr_version_read(region->module, &version))
		snprintf(survey->version, sizeof(survey->version), "%u.%u.%u", version.major,
			 version.minor, version.patch);
	if (!program || strcmp(path_basename(program->path), "dotnet") != 0)
		return;

	AUTO_FREE char *words = proc_read(process->pid, "cmdline", &size);
	const char *file = words ? find_application(words, words + size) : NULL;

	if (!file)
		return;
	vec_push(&survey->names, xstrndup(file, strlen(file) - strlen(".dll")));
	vec_push(&survey->names, xstrdup(file));
}

static const struct clr_offsets *choose_offsets(const struct module *module, struct notes *notes)
{
	struct clr_version version;

	if (module->arch != &arch_x86_64)
		notes_add(notes, "sampler cannot read .NET on %s, " FALLBACK, module->arch->name);
	else if (!clr_version_read(module, &version))
		notes_add(notes, "A .NET runtime does not say which version it is, " FALLBACK);
	else if (!clr_offsets_for(version))
		notes_add(notes, "sampler does not know .NET %u.%u, " FALLBACK, version.major,
			  version.minor);
	else
		return clr_offsets_for(version);
	return NULL;
}

static enum attach_result attach(struct runtime_process *process, const struct region *region,
				 void **state_out)
{
	struct clr clr = { .offsets = choose_offsets(region->module, process->notes) };
	struct memory *memory = &process->live.memory;

	if (!clr.offsets)
		return ATTACH_REFUSED;
	if (!memory_read_u64(memory, runtime_symbol(region, GLOBALS), &clr.range_map) ||
	    !clr.range_map)
		return ATTACH_LATER;

	struct clr_stepper *stepper = xcalloc(1, sizeof(*stepper));

	clr_sites_init(&stepper->sites, clr, &process->live);
	stepper->module_serial = region->module->serial;
	*state_out = stepper;
	return ATTACH_DONE;
}

static void detach(void *state)
{
	struct clr_stepper *stepper = state;

	clr_sites_deinit(&stepper->sites);
	clr_hijacks_deinit(&stepper->hijacks);
	free(stepper);
}

static void capture(void *state, struct snapshot *snapshot)
{
	struct clr_stepper *stepper = state;

	clr_collectible_capture(&stepper->sites.collectible, &stepper->sites.clr, snapshot);
}

static enum step_result step(void *state, struct runtime_walk *walk, struct position *position)
{
	struct clr_stepper *stepper = state;

	clr_sites_trim(&stepper->sites);
	return clr_step(stepper, walk, position);
}

static bool is_plumbing(const struct clr_stepper *stepper, const struct region *region)
{
	static const char *const hosts[] = { "dotnet", "libhostfxr.so", "libhostpolicy.so", NULL };

	return region && region->module &&
	       (region->module->serial == stepper->module_serial ||
		text_matches_any(path_basename(region->path), hosts));
}

/* What managed code calls stays: that is time in the collector, the compiler or a wait. */
static void weave(void *state, struct runtime_walk *walk)
{
	bool leads_to_managed = false;

	vec_each(frame, &walk->stack->frames) {
		leads_to_managed |= frame->runtime == walk->runtime;
		if (leads_to_managed && is_plumbing(state, frame->region)) {
			frame->runtime = walk->runtime;
			frame->is_plumbing = true;
		}
	}
}

const struct runtime runtime_dotnet = {
	.name = "dotnet",
	.lasting_libraries =
		(const char *const[]){ LIBRARY, "libclrjit.so", "libclrgc*.so", "libhostfxr.so",
				       "libhostpolicy.so", "libSystem.*Native*.so", NULL },
	.probe = probe,
	.describe = describe,
	.attach = attach,
	.detach = detach,
	.capture = capture,
	.step = step,
	.weave = weave,
};
