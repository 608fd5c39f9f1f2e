/*
 * What the user should know about a result: each distinct sentence once, in the order first said.
 * Any thread may add one. cli/ prints them and puts them in the profile's comments.
 */
#pragma once

#include "base/alloc.h"

enum {
	NOTES_MAX = 64
}; /* The last one says that there were more. */

struct notes *notes_create(void);
void notes_destroy(struct notes *notes);

/* Does nothing if `notes` is NULL. The text may hold untrusted names. */
void notes_add(struct notes *notes, const char *format, ...) PRINTF_LIKE(2, 3);

/* The note with this number, valid until notes_destroy(); NULL past the last. */
const char *notes_get(struct notes *notes, size_t number);
