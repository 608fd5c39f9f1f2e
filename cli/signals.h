/* The signals that the live commands take from a descriptor, in their own time. */
#pragma once

#include <stdbool.h>

/*
 * Blocks them, and SIGCHLD for the tracer, in this thread and those that it starts later. Writes
 * to a closed pipe or past a size limit will fail rather than kill. Returns a signalfd. With a
 * command, it also takes the signals that mean something only to that.
 */
int signals_open(bool has_command);

/*
 * Returns an eventfd that becomes readable when the signalfd does. Wait on that instead: whoever
 * polls a signalfd is woken by every signal, and so would be in the middle of each of the tracer's
 * stops. Call it once, on the thread that takes the signals. -1 if no thread can be started.
 */
int signals_open_bell(bool has_command);

/* Once the session has finished: signals act as usual again, so a blocked write can be ended. */
void signals_release(void);

/* The next signal that has come; 0 if none has. */
int signals_take(int fd);

/* What a signal asks of sampler. */
bool signals_ends(int signal);
bool signals_suspends(int signal);

/* After signals_open(): a descriptor that is readable while one that ends sampler is waiting. */
int signals_open_ending(void);
