#pragma once

#include <sys/types.h>

/* The id in SUDO_UID or SUDO_GID if this is root under sudo; else -1, which fchown ignores. */
id_t sudo_id(const char *variable);
