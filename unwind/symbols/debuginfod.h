/*
 * Downloads debug files from the servers in DEBUGINFOD_URLS, on a thread of its own. This is the
 * only part of naming that can reach the network, and it exists only if the user asked for it.
 */
#pragma once

#include "base/notes.h"

/* Announces itself in the notes. Returns NULL, with a note on why, if it cannot download. */
struct debuginfod *debuginfod_create(struct notes *notes);

/* Gives up the downloads under way. */
void debuginfod_destroy(struct debuginfod *debuginfod);

/*
 * Opens the debug file with this build id, waiting a few seconds at most; `name` is for notes.
 * Returns -1 if it is not there, and then sets *downloading_out if it may yet arrive.
 */
int debuginfod_open(struct debuginfod *debuginfod, const char *build_id, const char *name,
		    bool *downloading_out);

/* The following accept NULL. */

/* Counts the files that arrived after debuginfod_open() had stopped waiting for them. */
unsigned debuginfod_late_arrivals(struct debuginfod *debuginfod);

/* Any thread, or a signal handler: ends a wait and a download under way, and starts no other. */
void debuginfod_interrupt(struct debuginfod *debuginfod);

/* Adds a note on what was and what was not downloaded. */
void debuginfod_conclude(struct debuginfod *debuginfod);
