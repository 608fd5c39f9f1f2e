/* Opens files inside a target's root directory, which anyone may have prepared. */
#pragma once

/*
 * Opens a regular file for reading. Links and ".." cannot lead out of the root, and a FIFO or a
 * device is never opened. `flags` may be O_NOFOLLOW, which refuses a link as the last part.
 * Returns -1 with errno set on failure: ELOOP for a refused link, EINVAL for a file that is not
 * regular.
 */
int root_open(int root_fd, const char *path, int flags);

/* The same without openat2(2). root_open() falls back to it on kernels before 5.6. */
int root_open_by_walking(int root_fd, const char *path, int flags);
