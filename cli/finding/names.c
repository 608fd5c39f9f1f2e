#include "cli/finding/names.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "cli/finding/script.h"

#define DELETED " (deleted)"

enum {
	COMMAND_LINE_BYTES = 16384,
	LONGEST_COMPARED = 64,
};

bool names_have(const name_list *names, const char *name)
{
	vec_each(each, names) {
		if (strcmp(*each, name) == 0)
			return true;
	}
	return false;
}

void names_add(name_list *names, const char *name, size_t length)
{
	AUTO_FREE char *copy = xstrndup(name, length);

	if (*copy && !names_have(names, copy))
		vec_push(names, TAKE(copy));
}

void names_deinit(name_list *names)
{
	vec_each(name, names)
		free(*name);
	vec_deinit(names);
}

static void add_whole(name_list *names, const char *name)
{
	names_add(names, name, strlen(name));
}

void names_add_surveyed(name_list *names, const struct survey *survey)
{
	vec_each(name, &survey->names)
		add_whole(names, *name);
}

/* The first word is a path, a login shell's "-sh", or a title such as "nginx: worker process". */
static char *program_of(const char *word, const char *executable)
{
	bool is_path = (*word == '/' || *word == '.') && executable &&
		       strcmp(path_basename(word), path_basename(executable)) == 0;
	AUTO_FREE char *first = xstrndup(word, is_path ? strlen(word) : strcspn(word, " "));

	if (text_ends_with(first, ":"))
		first[strlen(first) - 1] = '\0';
	return xstrdup(path_basename(first + (*first == '-')));
}

/* The kernel names a process after the file that was run: with "#!", that is the script. */
static const char *find_script_by_kernel_name(const struct naming *naming)
{
	for (size_t i = 1; i <= 2 && naming->words[i - 1] && naming->words[i]; i++) {
		if (strncmp(path_basename(naming->words[i]), naming->kernel_name,
			    KERNEL_NAME_LENGTH) == 0)
			return naming->words[i];
	}
	return NULL;
}

void names_derive(const struct naming *naming, name_list *names)
{
	const char *first_word = naming->words[0] ?: "";
	const char *file = path_basename(naming->executable ?: "");
	AUTO_FREE char *program = program_of(first_word, naming->executable);
	const char *script =
		script_find(program, naming->words) ?: script_find(file, naming->words);

	if (!script && strncmp(program, naming->kernel_name, KERNEL_NAME_LENGTH) != 0)
		script = find_script_by_kernel_name(naming);
	if (script && !text_starts_with(script, "/dev/") && !text_starts_with(script, "/proc/"))
		add_whole(names, path_basename(script));
	add_whole(names, program);
	add_whole(names, file);
	add_whole(names, naming->kernel_name);
	add_whole(names, script ?: "");
	add_whole(names, naming->executable ?: "");

	size_t length = strlen(first_word);

	while (length && first_word[length - 1] == ' ') /* Titles are padded. */
		length--;
	names_add(names, first_word, length);
}

void names_read(pid_t pid, const struct proc_stat *stat, name_list *names)
{
	pid_t tid = stat->flags & PROC_FLAG_EXITING ? proc_live_thread(pid) : pid;
	AUTO_FREE char *executable = proc_read_link(tid, "exe");
	AUTO_CLOSE int fd = proc_open(tid, "cmdline", O_RDONLY);
	VEC(const char *) words = { 0 };
	char line[COMMAND_LINE_BYTES];
	ssize_t size = read(fd, line, sizeof(line) - 1);

	line[MAX(size, 0)] = '\0';
	for (const char *word = line; word < line + size; word += strlen(word) + 1)
		vec_push(&words, word);
	vec_push(&words, NULL);
	if (executable && text_ends_with(executable, DELETED))
		executable[strlen(executable) - strlen(DELETED)] = '\0';
	names_derive(&(struct naming){ stat->name, executable, words.items }, names);
	vec_deinit(&words);
}

static int edit_distance(const char *a, const char *b)
{
	int row[LONGEST_COMPARED + 1], length = (int)strnlen(b, LONGEST_COMPARED);

	for (int j = 0; j <= length; j++)
		row[j] = j;
	for (int i = 0; i < LONGEST_COMPARED && a[i]; i++) {
		int diagonal = row[0]++;

		for (int j = 1; j <= length; j++) {
			int replaced = diagonal + (strncasecmp(a + i, b + j - 1, 1) != 0);

			diagonal = row[j];
			row[j] = MIN(replaced, MIN(row[j], row[j - 1]) + 1);
		}
	}
	return row[length];
}

int names_distance(const char *wanted, const char *name)
{
	int distance = edit_distance(wanted, name), length = (int)strlen(wanted);

	if (distance <= MIN((length + 1) / 3, 3))
		return distance;
	if ((length >= 3 && strcasestr(name, wanted)) ||
	    (strlen(name) >= 4 && strcasestr(wanted, name)))
		return distance;
	return -1;
}
