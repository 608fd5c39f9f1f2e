/*
 * A pprof message, gathered one field at a time. Its fields may come in any order, so nothing is
 * resolved until the end; meanwhile equal samples are summed, and wait in a spool.
 */
#pragma once

#include "output/readers/reading.h"
#include "output/spool.h"
#include "profile.pb-c.h"

/* In the spool its key follows: the location ids, then four numbers for each label, as varints. */
struct pprof_stack {
	uint64_t offset; /* Of its first sample, for messages. */
	uint32_t depth, value_count, key_size;
	int64_t values[]; /* In the spool, before the key. */
};

struct pprof_entry {
	uint64_t offset;
	const void *message;  /* A Pprof__Mapping, Pprof__Function or Pprof__Location. */
	const void *resolved; /* The catalog's object, once it has been needed. */
};

struct pprof_tables {
	VEC(const char *) strings;
	VEC(Pprof__ValueType) sample_types;
	Pprof__ValueType period_type;
	int64_t start_unix_ns, duration_ns, period, default_type_name;
	VEC(int64_t) comments;
	struct map mappings, functions, locations; /* Of struct pprof_entry, by id. */
	uint64_t first_mapping_id;
	struct spool stacks; /* In lane 0. */
	struct arena arena;
};

/* Reads the whole input into tables that start as `{ 0 }`. */
bool pprof_tables_read(struct pprof_tables *tables, struct reading *reading, struct error *err);
void pprof_tables_deinit(struct pprof_tables *tables);
