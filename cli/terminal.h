/* Messages on standard error, with untrusted text made printable, and results on standard output.
 */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "base/notes.h"

/* Prints "sampler: TEXT" as one line. */
void say(const char *format, ...) PRINTF_LIKE(1, 2);

/* These print the error and return the exit status for it. */
int say_failure(const struct error *err);
int say_wrong_usage(const char *command_name, const struct error *err);

/* Prints the notes from number `first` on, and returns the number after the last. */
size_t say_notes(struct notes *notes, size_t first);

bool print_result(const struct buffer *text, struct error *err);

/* Whether `fd` is sampler's terminal, and another job has it now. */
bool terminal_is_background(int fd);

/* Whether `fd` is a terminal on which colour is welcome. */
bool terminal_has_colour(int fd);

/* The terminal's width; a generous one if `fd` is no terminal. */
size_t terminal_columns(int fd);
