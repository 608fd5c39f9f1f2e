#include "cli/finding/thread_glob.h"

#include <fcntl.h>
#include <fnmatch.h>

#include "cli/finding/names.h"

enum {
	OFFERED_NAMES = 12
};

/* Steps over the part of a glob that matches one byte. */
static const char *skip_element(const char *glob)
{
	if (*glob == '\\' && glob[1])
		return glob + 2;
	if (*glob != '[')
		return glob + 1;

	const char *next = glob + 1 + (glob[1] == '!' || glob[1] == '^');

	for (next += *next == ']'; *next && *next != ']'; next++) {
		if (*next == '[' && next[1] == ':' && strstr(next, ":]"))
			next = strstr(next, ":]") + 1;
	}
	return *next ? next + 1 : glob + 1;
}

char *thread_glob_for_kernel(const char *glob)
{
	const char *end = glob;

	for (int bytes = 0; bytes < KERNEL_NAME_LENGTH; bytes++, end = skip_element(end)) {
		/* After a star, any name that was cut might have matched. */
		if (!*end || *end == '*')
			return xstrdup(glob);
	}
	return end[strspn(end, "*")] ? xstrndup(glob, end - glob) : xstrdup(glob);
}

static bool has_match(const char *glob, pid_t pid, name_list *others)
{
	AUTO_CLOSE int tasks = proc_open(pid, "task", O_RDONLY | O_DIRECTORY);
	pid_list tids = { 0 };
	struct proc_stat stat;
	bool matched = false;

	proc_list_ids(tasks, &tids);
	for (size_t i = 0; i < tids.count && !matched; i++) {
		if (!proc_stat_read(tids.items[i], &stat))
			continue;
		matched = fnmatch(glob, stat.name, 0) == 0;
		if (others->count <= OFFERED_NAMES)
			names_add(others, stat.name, strlen(stat.name));
	}
	vec_deinit(&tids);
	return matched;
}

bool thread_glob_describe_miss(const char *glob, const pid_list *pids, struct buffer *out)
{
	AUTO_FREE char *cut = thread_glob_for_kernel(glob);
	AUTO(names_deinit) name_list names = { 0 };

	vec_each(pid, pids) {
		if (has_match(cut, *pid, &names))
			return false;
	}
	buffer_printf(out, "--thread goes by the kernel's names, of up to %d bytes",
		      KERNEL_NAME_LENGTH);
	for (size_t i = 0; i < MIN(names.count, OFFERED_NAMES); i++)
		buffer_printf(out, "%s'%s'", i ? ", " : ": ", names.items[i]);
	buffer_printf(out,
		      "%s. To choose by a runtime's names, record every thread and use "
		      "'sampler report --thread'",
		      names.count > OFFERED_NAMES ? " and more" : "");
	return true;
}
