/*
 * Reads many small pieces of a process with one system call. Say which are wanted, fetch them, and
 * then read through `memory`, which goes to the process for anything else, and keeps that page. `{
 * 0 }` is ready for prefetch_begin().
 */
#pragma once

#include "base/buffer.h"
#include "base/map.h"
#include "base/memory.h"
#include "base/vec.h"

struct prefetch_range {
	uint64_t address;
	uint32_t size, offset;
};

typedef VEC(struct prefetch_range) range_list;

struct prefetch {
	struct memory memory;
	struct live_memory *live;
	range_list wanted, fetched; /* The latter in order of address. */
	range_list *log;  /* If it is set, gets each range that is read, to be wanted next time. */
	struct map pages; /* Those fetched on demand: the offset in `bytes`, plus one. */
	struct buffer bytes;
};

/* Forgets what was fetched and wanted, and the log. */
void prefetch_begin(struct prefetch *prefetch, struct live_memory *live);

void prefetch_want(struct prefetch *prefetch, uint64_t address, size_t size);

/* Fetches what is wanted, in place of what was fetched before. Near pieces are read as one. */
void prefetch_fetch(struct prefetch *prefetch);

/* Sorts the ranges and joins those that are near each other. */
void ranges_coalesce(range_list *ranges);

void prefetch_deinit(struct prefetch *prefetch);
