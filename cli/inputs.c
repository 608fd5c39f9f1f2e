#include "cli/inputs.h"

#include <fcntl.h>
#include <unistd.h>

#include "cli/input_names.h"
#include "cli/terminal.h"
#include "output/read.h"
#include "profile/merge.h"

static bool read_input(const char *path, struct sink *names, struct sink *merge,
		       struct notes *notes, struct error *err)
{
	if (strcmp(path, "-") == 0) {
		if (isatty(STDIN_FILENO))
			return error_set(err, "standard input is a terminal. Name a file, or pipe "
					      "a profile in");
		merge_set_name(merge, "standard input");
		return read_profile(STDIN_FILENO, "standard input", names, notes, err);
	}

	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);

	if (fd < 0)
		return error_errno(err, "cannot read %s", path);
	merge_set_name(merge, path);
	return read_profile(fd, path, names, notes, err);
}

bool inputs_read(const char *const *paths, size_t count, const struct options *options,
		 struct sink *sink, struct error *err)
{
	struct notes *notes = notes_create();
	struct sink *merge = merge_create(sink, options->value);
	struct sink *names = input_names_create(options, merge, notes, err);
	bool done = names;

	for (size_t i = 0; done && i < count; i++)
		done = read_input(paths[i], names, merge, notes, err);
	if (done)
		input_names_conclude(names);
	for (size_t i = 0; notes_get(notes, i); i++)
		merge_add_comment(merge, notes_get(notes, i));
	if (!options->quiet)
		say_notes(notes, 0);
	done = done && merge_finish(merge, err);
	sink_destroy(names);
	sink_destroy(merge);
	notes_destroy(notes);
	return done;
}
