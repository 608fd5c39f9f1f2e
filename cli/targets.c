#include "cli/targets.h"

#include <unistd.h>

#include "attach/permit.h"
#include "base/text.h"
#include "cli/terminal.h"

/* As the user would type it again. */
static char *own_command_line(void)
{
	struct buffer line = { 0 };
	size_t size = 0;
	AUTO_FREE char *words = proc_read(getpid(), "cmdline", &size);

	for (size_t at = 0; at < size; at += strlen(words + at) + 1) {
		if (at)
			buffer_add_byte(&line, ' ');
		text_add_shell_word(&line, words + at);
	}
	return buffer_take(&line);
}

int targets_resolve(const struct options *options, const char *command_name, struct notes *notes,
		    pid_list *pids_out)
{
	AUTO_FREE char *command_line = own_command_line();
	struct error err;

	if (options->operands.count || !options->pids.count) {
		if (options->operands.count)
			error_set(
				&err,
				"'%s' is neither a command nor an option. Name a process with -p PID",
				options->operands.items[0]);
		else
			error_set(&err, "there is nothing to look at. Name a process with -p PID");
		return say_wrong_usage(command_name, &err);
	}
	vec_each(id, &options->pids) {
		pid_t pid;

		if (!permit_find_process(*id, &pid, &err) || !permit_check(pid, command_line, &err))
			return say_failure(&err);
		if (pid != *id)
			notes_add(notes, "%d is a thread of process %d, which is taken as a whole",
				  *id, pid);
		pid_list_add_once(pids_out, pid);
	}
	return EXIT_DONE;
}
