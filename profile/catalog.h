/*
 * Frames, interned: equal mappings, functions and locations are one object, which lives as long as
 * its catalog. Every string in them is valid UTF-8, and none is NULL. One thread at a time.
 *
 * `index` counts from 0 within each kind and catalog. `digest` hashes the content, so it is the
 * same in every catalog: a sink keys its tables on it, and the producer is free to forget.
 */
#pragma once

#include "base/intern.h"

#define FRAME_TRUNCATED "[truncated]" /* The root of a stack that does not reach its own. */
#define FRAME_UNSAMPLED "[unsampled]" /* Time that no sample saw. */

/* A frame's kind is in its mapping's path, so that it survives in a pprof file. */
#define MAPPING_KERNEL "[kernel]"
#define MAPPING_LANGUAGE_PREFIX "[language:" /* As in "[language:python]". */

enum frame_kind {
	FRAME_NATIVE,
	FRAME_LANGUAGE,
	FRAME_KERNEL,
};

struct mapping {
	uint64_t start, limit, file_offset;
	const char *path, *build_id;
	uint32_t index;
	uint64_t digest;
};

struct function {
	const char *name;
	const char *system_name; /* Empty unless it is a mangled name. */
	const char *file;
	int64_t start_line;
	uint32_t index;
	uint64_t digest;
};

struct line {
	const struct function *function;
	int64_t number; /* 0 if unknown. */
};

struct location {
	const struct mapping *mapping; /* May be NULL. */
	uint64_t address; /* The pc of a leaf, or inside the call instruction; 0 if it has none. */
	enum frame_kind kind;
	uint32_t index;
	uint64_t digest;
	size_t line_count;   /* At least 1. */
	struct line lines[]; /* The innermost inlined function first, the real one last. */
};

/* A stack: the leaf first. */
typedef VEC(const struct location *) frame_list;

/* `{ 0 }` is an empty catalog. */
struct catalog {
	VEC(const struct mapping *) mappings; /* These three by index. */
	VEC(const struct function *) functions;
	VEC(const struct location *) locations;
	struct map mappings_by_digest, functions_by_digest, locations_by_digest;
	struct intern strings;
	struct arena arena;
};

/* The kept, repaired copy of a string. NULL counts as "". */
const char *catalog_text(struct catalog *catalog, const char *text);

/* These two ignore `index` and `digest` in `wanted`, whose strings may be NULL. */
const struct mapping *catalog_mapping(struct catalog *catalog, const struct mapping *wanted);
const struct function *catalog_function(struct catalog *catalog, const struct function *wanted);

/* The mapping and the functions are this catalog's. `line_count` is at least 1. */
const struct location *catalog_location(struct catalog *catalog, const struct mapping *mapping,
					uint64_t address, const struct line *lines,
					size_t line_count);

/* A location that is only a name, in the mapping with this path, or in none if that is NULL. */
const struct location *catalog_named(struct catalog *catalog, const char *name,
				     const char *mapping_path);

/* This catalog's copy of a location from any catalog. */
const struct location *catalog_adopt(struct catalog *catalog, const struct location *foreign);

size_t catalog_size_bytes(const struct catalog *catalog);

/* Leaves the catalog empty and usable. */
void catalog_deinit(struct catalog *catalog);

/* The name of the real, out-of-line function. */
static inline const char *location_name(const struct location *location)
{
	return location->lines[location->line_count - 1].function->name;
}
