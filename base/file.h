/* Whole reads and writes on descriptors. On failure errno says why. */
#pragma once

#include "base/buffer.h"

/* Appends the rest of the file. Fails with EFBIG if that is over `limit` bytes. */
bool file_read_rest(int fd, size_t limit, struct buffer *contents);

/* The same for a path, relative to `directory` (which may be AT_FDCWD). */
bool file_read_at(int directory, const char *path, size_t limit, struct buffer *contents);

bool file_write_all(int fd, const void *bytes, size_t size);

/* What follows the last slash. */
const char *path_basename(const char *path);
