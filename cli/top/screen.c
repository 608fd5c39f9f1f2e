#include "cli/top/screen.h"

#include <curses.h>
#include <locale.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "output/views/wording.h"

enum {
	ESCAPE = 27,
	DELETE = 127,
	ESCAPE_DELAY_MS = 50,
};

/* endwin() is not safe in a handler, but the alternative is a terminal left unusable for sure. */
static void restore_and_die(int signal)
{
	if (!isendwin())
		endwin();
	raise(signal);
}

static void handle_fatal_signals(void (*from)(int), void (*to)(int))
{
	static const int fatal[] = { SIGSEGV, SIGBUS,  SIGABRT, SIGFPE, SIGILL,
				     SIGUSR1, SIGUSR2, SIGALRM, SIGXCPU };
	struct sigaction action = { .sa_handler = to, .sa_flags = SA_RESETHAND }, earlier;

	for (size_t i = 0; i < ARRAY_SIZE(fatal); i++) {
		if (sigaction(fatal[i], NULL, &earlier) == 0 && earlier.sa_handler == from)
			sigaction(fatal[i], &action, NULL);
	}
}

struct screen *screen_open(void)
{
	if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO))
		return NULL;
	setlocale(LC_CTYPE, "");

	SCREEN *screen = newterm(NULL, stdout, stdin);

	if (!screen)
		return NULL;
	if (!tigetstr("cup")) {
		screen_close(screen);
		return NULL;
	}
	handle_fatal_signals(SIG_DFL, restore_and_die);
	cbreak();
	noecho();
	curs_set(0);
	keypad(stdscr, true);
	nodelay(stdscr, true);
	set_escdelay(ESCAPE_DELAY_MS);
	return screen;
}

void screen_yield(void)
{
	if (!isendwin())
		endwin();
}

void screen_close(struct screen *screen)
{
	screen_yield();
	handle_fatal_signals(restore_and_die, SIG_DFL);
	delscreen(screen);
}

/* SIGWINCH is blocked, so ncurses does not learn of a new size by itself. */
struct screen_size screen_begin(void)
{
	struct winsize size;

	if (isendwin())
		refresh();
	if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_row && size.ws_col &&
	    is_term_resized(size.ws_row, size.ws_col)) {
		resize_term(size.ws_row, size.ws_col);
		clearok(curscr, true);
	}
	erase();
	return (struct screen_size){ LINES, COLS };
}

const char *screen_put(size_t row, const char *text, enum screen_style style)
{
	static const attr_t attributes[] = {
		[SCREEN_PLAIN] = A_NORMAL, [SCREEN_BOLD] = A_BOLD, [SCREEN_REVERSE] = A_REVERSE
	};
	AUTO(buffer_deinit) struct buffer fitted = { 0 };
	size_t length = strcspn(text, "\n");
	AUTO_FREE char *line = xstrndup(text, length);

	wording_add_fitted(&fitted, line, COLS);
	if (row < (size_t)LINES) {
		move((int)row, 0);
		clrtoeol();
		addstr(buffer_text(&fitted));
		mvchgat((int)row, 0, -1, attributes[style], 0, NULL);
	}
	return text + length + (text[length] == '\n');
}

void screen_show(void)
{
	refresh();
}

int screen_take_key(void)
{
	static const int meanings[][2] = {
		{ ERR, SCREEN_NO_KEY },
		{ KEY_UP, SCREEN_UP },
		{ KEY_DOWN, SCREEN_DOWN },
		{ KEY_PPAGE, SCREEN_PAGE_UP },
		{ KEY_NPAGE, SCREEN_PAGE_DOWN },
		{ KEY_HOME, SCREEN_HOME },
		{ KEY_END, SCREEN_END },
		{ KEY_ENTER, SCREEN_ENTER },
		{ KEY_RIGHT, SCREEN_ENTER },
		{ '\n', SCREEN_ENTER },
		{ KEY_LEFT, SCREEN_BACK },
		{ KEY_BACKSPACE, SCREEN_BACK },
		{ DELETE, SCREEN_BACK },
		{ ESCAPE, SCREEN_BACK },
		{ 'k', SCREEN_UP },
		{ 'j', SCREEN_DOWN },
	};
	int key = getch();

	if (key == '\f')
		clearok(curscr, true);
	for (size_t i = 0; i < ARRAY_SIZE(meanings); i++) {
		if (key == meanings[i][0])
			return meanings[i][1];
	}
	return key;
}
