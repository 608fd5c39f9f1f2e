#include "cli/terminal.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "cli/options.h"

enum {
	COLUMNS_WITHOUT_TERMINAL = 160
};

void say(const char *format, ...)
{
	AUTO(buffer_deinit) struct buffer line = { 0 };
	va_list args;

	va_start(args, format);
	AUTO_FREE char *text = xvasprintf(format, args);
	va_end(args);

	buffer_add_text(&line, "sampler: ");
	text_add_printable(&line, text);
	buffer_add_byte(&line, '\n');
	file_write_all(STDERR_FILENO, line.bytes, line.size);
}

int say_failure(const struct error *err)
{
	say("%s", err->text);
	return EXIT_FAILED;
}

int say_wrong_usage(const char *command_name, const struct error *err)
{
	say("%s", err->text);
	say("see 'sampler %s --help'", command_name);
	return EXIT_USAGE;
}

size_t say_notes(struct notes *notes, size_t first)
{
	for (const char *text; (text = notes_get(notes, first)); first++)
		say("note: %s", text);
	return first;
}

bool print_result(const struct buffer *text, struct error *err)
{
	return file_write_all(STDOUT_FILENO, text->bytes, text->size) ||
	       error_errno(err, "cannot write to standard output");
}

bool terminal_is_background(int fd)
{
	pid_t foreground = tcgetpgrp(fd);

	return foreground >= 0 && foreground != getpgrp();
}

bool terminal_has_colour(int fd)
{
	const char *no_colour = getenv("NO_COLOR"), *kind = getenv("TERM");

	return isatty(fd) && !(no_colour && *no_colour) && !(kind && strcmp(kind, "dumb") == 0);
}

size_t terminal_columns(int fd)
{
	struct winsize size;

	if (ioctl(fd, TIOCGWINSZ, &size) || !size.ws_col)
		return COLUMNS_WITHOUT_TERMINAL;
	return size.ws_col;
}
