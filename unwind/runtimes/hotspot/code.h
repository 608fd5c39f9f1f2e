/*
 * What is known of one JVM's methods and generated code. The JVM frees both and uses the addresses
 * again, so an entry serves a snapshot only once it has been checked after that was taken.
 * Everything is forgotten when it outgrows CODE_MAX_BYTES.
 */
#pragma once

#include "attach/snapshot.h"
#include "base/intern.h"
#include "unwind/runtimes/hotspot/blobs.h"
#include "unwind/runtimes/prefetch.h"

enum {
	CODE_MAX_BYTES = 8 << 20
};

struct code {
	const struct tables *tables;
	const struct arch *arch;
	struct live_memory *live;
	struct code_heaps heaps;

	struct map methods, blobs; /* By address. */
	struct map sites;	   /* By site_key(). */
	struct arena arena;	   /* Holds the entries. */
	struct intern texts;

	/* The present walk. */
	int64_t snapshot_ns, begun_ns;
	bool has_prefetched;
	struct prefetch prefetch;

	struct buffer scratch, name, file;
	range_list log;
};

/* Before each walk. It makes every entry that was handed out invalid. */
void code_begin(struct code *code, const struct snapshot *snapshot);

/* Fetches, with one system call, what is needed to check the entries that the stack refers to. */
void code_prefetch(struct code *code, const struct snapshot *snapshot, uint64_t sp);

/* Whether the address changed hands so long after the snapshot that either owner may be meant. */
bool code_is_ambiguous(const struct code *code, int64_t replaced_ns);

static inline struct reader code_reader(struct code *code)
{
	return (struct reader){ code->tables, &code->prefetch.memory, false };
}

void code_deinit(struct code *code);
