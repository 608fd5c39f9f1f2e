/*
 * The lines "START SIZE NAME" in which a JIT compiler lists its code. Addresses are reused, so of
 * two lines that cover one address the later wins. `{ 0 }` is an empty map.
 */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"
#include "base/map.h"
#include "base/vec.h"

struct perf_map_entry {
	uint64_t start;
	const char *name;
	uint32_t size;
	uint32_t older; /* 1 + the index of the entry before it in its bucket, or 0. */
};

struct perf_map {
	VEC(struct perf_map_entry) entries; /* In the file's order. */
	struct map buckets;		    /* 1 + the index of each one's newest entry. */
	struct arena names;
	struct buffer unfinished; /* A last line without its newline. */
	bool skipping;		  /* Set it to drop the text up to the next newline. */
	size_t bad_lines;
};

/* Takes the next piece of the file, which may end anywhere. */
void perf_map_feed(struct perf_map *map, const char *text, size_t size);

/* NULL if no line covers the address. */
const char *perf_map_find(const struct perf_map *map, uint64_t address);

size_t perf_map_size_bytes(const struct perf_map *map);

/* Leaves the map empty and usable. */
void perf_map_deinit(struct perf_map *map);
