/*
 * The comments of profiles that are merged. A night of windows repeats a few notes with other
 * figures, so those become one that says how many profiles have it. `{ 0 }` is empty.
 */
#pragma once

#include "base/map.h"
#include "base/vec.h"

struct merge_note {
	char *text;	/* Of those alike, the one whose first figure is largest. */
	size_t count;	/* Of the profiles that have it; 0 if it is about the whole. */
	size_t profile; /* The last of them. */
	bool varies;
};

struct merge_notes {
	VEC(struct merge_note) notes;
	struct map numbers; /* By the text without its figures. */
	VEC(const char *) texts;
};

void merge_notes_deinit(struct merge_notes *notes);

/* `profile` counts from 1 and never falls; with 0, the note is about the whole. */
void merge_notes_add(struct merge_notes *notes, const char *text, size_t profile);

/* Fills in `texts`. Call it once, after the last note. */
void merge_notes_finish(struct merge_notes *notes, size_t profile_count);
