/* A directory for one test's files, below TMPDIR. */
#pragma once

/* Returns its descriptor. */
int scratch_create(void);

/* `flags` is O_TRUNC or O_APPEND. */
void scratch_write(int directory, const char *path, int flags, const char *text);
