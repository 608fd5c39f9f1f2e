#include "unwind/runtimes/hotspot/command.h"

#include <stdio.h>

#include "base/file.h"
#include "base/text.h"

#define SOURCE_LAUNCHER "jdk.compiler/com.sun.tools.javac.launcher."
#define JDK_8_RELEASE "25."

void command_read_version(struct reader *reader, char *version_out, size_t size)
{
	read_text(reader, read_field(reader, 0, VM_RELEASE), version_out, size);
	version_out[strcspn(version_out, "-+")] = '\0';
	if (reader->tables->major_version == 8 && text_starts_with(version_out, JDK_8_RELEASE))
		snprintf(version_out, size, "8u%ld",
			 strtol(version_out + strlen(JDK_8_RELEASE), NULL, 10));
}

static void add(struct survey *survey, const char *name)
{
	if (*name)
		vec_push(&survey->names, xstrdup(name));
}

/* The command has lost its quoting, but the command line shows where a path with spaces ends. */
static char *first_word(const char *command, const char *words, size_t size, bool *is_jar_out)
{
	const char *before = "";

	for (const char *word = words; word < words + size;
	     before = word, word += strlen(word) + 1) {
		size_t length = strlen(word);

		if (length && text_starts_with(command, word) &&
		    (!command[length] || command[length] == ' ')) {
			*is_jar_out = strcmp(before, "-jar") == 0;
			return xstrdup(word);
		}
	}
	return xstrndup(command, strcspn(command, " "));
}

static void add_class(struct survey *survey, char *name)
{
	char *slash = strchr(name, '/');

	/* "module/pkg.Main" or "pkg/Main". */
	if (slash && strchr(name, '.'))
		name = slash + 1;
	while ((slash = strchr(name, '/')))
		*slash = '.';

	const char *dot = strrchr(name, '.');

	add(survey, dot ? dot + 1 : "");
	add(survey, name);
}

void command_add_names(const char *command, const char *words, size_t size, struct survey *survey)
{
	bool is_source = text_starts_with(command, SOURCE_LAUNCHER) && strchr(command, ' ');
	bool is_jar = false;
	AUTO_FREE char *name =
		first_word(is_source ? strchr(command, ' ') + 1 : command, words, size, &is_jar);

	if (!is_source && !is_jar && !text_ends_with(name, ".jar")) {
		add_class(survey, name);
		return;
	}
	add(survey, path_basename(name));
	add(survey, strchr(name, '/') ? name : "");
	if (is_source && text_ends_with(name, ".java")) {
		*strrchr(name, '.') = '\0';
		add(survey, path_basename(name));
	}
}
