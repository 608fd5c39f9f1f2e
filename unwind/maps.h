/* The text of /proc/PID/maps, parsed. */
#pragma once

#include <sys/types.h>

#include "base/vec.h"

struct maps_entry {
	uint64_t start, limit, file_offset;
	dev_t device;
	uint64_t inode; /* 0 unless a file is mapped. */
	bool readable, writable, executable;
	const char *path; /* Without " (deleted)"; empty if anonymous. It points into the text. */
};

/* In order of address, and without overlaps. */
typedef VEC(struct maps_entry) maps_list;

/* Appends to an empty list, and alters `text`. Leaves out lines that make no sense. */
void maps_parse(char *text, maps_list *maps);

static inline bool maps_same_file(const struct maps_entry *a, const struct maps_entry *b)
{
	return a->inode && a->inode == b->inode && a->device == b->device;
}

/* The index of the first entry that ends above `address`; maps->count if there is none. */
size_t maps_search(const maps_list *maps, uint64_t address);
