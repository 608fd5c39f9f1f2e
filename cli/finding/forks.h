/*
 * The kernel's word on every fork, from its process connector. A daemon forks twice and leaves its
 * session within a millisecond, after which /proc no longer shows where it came from.
 */
#pragma once

#include "base/map.h"

/* -1 if the kernel will not tell: in a container, and before Linux 6.6 to any user but root. */
int forks_open(void);
void forks_close(int fd);

/* Applies the events so far to a set of PIDs: a member's child joins it, and the dead leave. */
void forks_follow(int fd, struct map *kin);
