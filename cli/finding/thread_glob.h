/*
 * --thread chooses a thread before anything of it is read, so it goes by the kernel's name. That
 * has 15 bytes at most, while users see the full names that runtimes keep.
 */
#pragma once

#include "base/buffer.h"
#include "base/proc.h"

/* The glob, cut where the kernel would cut a name that it matches. The caller frees it. */
char *thread_glob_for_kernel(const char *glob);

/*
 * Returns false if a thread of these processes matches now. Else it adds a sentence on the names
 * that they do have.
 */
bool thread_glob_describe_miss(const char *glob, const pid_list *pids, struct buffer *out);
