/* Where an output path leads, and how a new file takes its place. */
#pragma once

#include <sys/stat.h>

#include "base/error.h"

struct destination {
	int directory; /* With `name`, the place of a regular file; else -1. */
	char *name;
	int direct;	     /* A pipe, a device or standard output, open for writing; else -1. */
	struct stat status;  /* Of `direct`, or else of `directory`. */
	mode_t earlier_mode; /* Of the user's own file that was there; else 0. */
};

/* A file in the destination's directory that is not yet at its path. */
struct draft {
	int fd;
	char *name; /* NULL unless it has a temporary name. */
};

/*
 * Follows only links that belong to root, to this user or to the one who ran sudo. Like a shell,
 * it waits for a FIFO's reader. Call destination_deinit() whatever the result.
 */
bool destination_open(const char *path, struct destination *destination_out, struct error *err);
void destination_deinit(struct destination *destination);

/* Whether writing to both would mix or lose data. */
bool destination_collides(const struct destination *a, const struct destination *b);

/* Under sudo the draft belongs to the invoking user. Call draft_deinit() whatever the result. */
bool draft_create(const struct destination *destination, struct draft *draft_out,
		  struct error *err);

/* Puts the draft at the path in one step. It stays open. */
bool draft_publish(const struct destination *destination, struct draft *draft, struct error *err);

/* Closes the file, which vanishes unless it was published. */
void draft_deinit(const struct destination *destination, struct draft *draft);

/*
 * Makes the path's last part a folder, if nothing is there. Under sudo it belongs to the invoking
 * user. A failure shows when a file in it is opened.
 */
void destination_make_folder(const char *path);

/* A private file without a name, beside the destination or else in $TMPDIR; or -1. */
int destination_scratch_file(const struct destination *destination, struct error *err);
