/* The folder in which what could not be delivered is kept, within a bound. Any thread. */
#pragma once

#include "output/upload/piece.h"

enum {
	SHELF_MOST_BYTES = 256 * 1000 * 1000,
	SHELF_MOST_FILES = 10000,
};

/* Whether the folder can be written to, or made. It makes nothing. */
bool shelf_check(const char *folder, struct error *err);

/*
 * Saves the piece as a pprof file, and returns its path for the caller to free. Saving the same
 * piece again replaces it. Adds the number of older files that had to go to *evicted.
 */
char *shelf_save(const char *folder, const char *kind, const struct piece *piece, int64_t *evicted,
		 struct error *err);
