/* The signals that the live commands take from a descriptor, in their own time. */
#pragma once

/*
 * Blocks them, and SIGCHLD for the tracer, in this thread and those that it starts later. Writes
 * to a closed pipe or past a size limit will fail rather than kill. Returns a signalfd.
 */
int signals_open(void);

/* The next signal that has come; 0 if none has. */
int signals_take(int fd);
