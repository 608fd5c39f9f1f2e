/* The terminal, through ncurses. There can be only one. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Other keys are their characters. */
enum screen_key {
	SCREEN_NO_KEY = -1,
	SCREEN_UP = -2,
	SCREEN_DOWN = -3,
	SCREEN_PAGE_UP = -4,
	SCREEN_PAGE_DOWN = -5,
	SCREEN_HOME = -6,
	SCREEN_END = -7,
	SCREEN_ENTER = -8,
	SCREEN_BACK = -9,
};

enum screen_style {
	SCREEN_PLAIN,
	SCREEN_BOLD,
	SCREEN_REVERSE,
};

struct screen_size {
	size_t rows, columns;
};

/* NULL unless standard input and output are a terminal that can move its cursor. */
struct screen *screen_open(void);

/* Leaves the terminal as it was found. So does a signal that kills sampler, if it can be caught. */
void screen_close(struct screen *screen);

/* The same for a while: the next drawing takes the terminal back. */
void screen_yield(void);

/* Starts a drawing, at the terminal's present size. */
struct screen_size screen_begin(void);

/* Puts printable text, up to a newline, on a row. Returns what follows the newline. */
const char *screen_put(size_t row, const char *text, enum screen_style style);

void screen_show(void);

/* It does not wait. */
int screen_take_key(void);
