#include "unwind/symbols/unnamed.h"

#include "base/buffer.h"
#include "base/file.h"

enum {
	MODULES_MAX = 256,
	MODULES_SHOWN = 6,
};

void unnamed_add(struct unnamed *unnamed, const char *path)
{
	const char *name = path_basename(path);

	if (*path == '[') /* The vDSO, about which the user can do little. */
		return;
	vec_each(module, &unnamed->modules) {
		if (!strcmp(module->name, name)) {
			module->addresses++;
			return;
		}
	}
	if (unnamed->modules.count < MODULES_MAX)
		vec_push(&unnamed->modules, (struct unnamed_module){ xstrdup(name), 1 });
}

static int compare_modules(const void *left, const void *right)
{
	const struct unnamed_module *a = left, *b = right;

	return COMPARE(b->addresses, a->addresses) ?: strcmp(a->name, b->name);
}

void unnamed_report(struct unnamed *unnamed, bool tried_debuginfod, struct notes *notes)
{
	AUTO(buffer_deinit) struct buffer names = { 0 };
	size_t count = unnamed->modules.count;

	vec_sort(&unnamed->modules, compare_modules);
	for (size_t i = 0; i < MIN(count, MODULES_SHOWN); i++)
		buffer_printf(&names, "%s%s", i ? ", " : "", unnamed->modules.items[i].name);
	if (count > MODULES_SHOWN)
		buffer_printf(&names, " and %zu more", count - MODULES_SHOWN);
	if (count)
		notes_add(notes,
			  "symbols are missing for %s, so some functions show as FILE+0xSTART. "
			  "Install the debug packages (apt: NAME-dbgsym or NAME-dbg; dnf "
			  "debuginfo-install NAME), or use --debug-dir DIR%s",
			  buffer_text(&names), tried_debuginfod ? "" : " or --debuginfod");
	if (unnamed->generated_code)
		notes_add(notes, "some generated code has no name. Have its compiler list it in "
				 "/tmp/perf-PID.map");
}

void unnamed_deinit(struct unnamed *unnamed)
{
	vec_each(module, &unnamed->modules)
		free(module->name);
	vec_deinit(&unnamed->modules);
}
