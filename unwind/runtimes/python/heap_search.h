/*
 * Finds the objects of some types by reading through a process's heap, a slice at a time. Unlike
 * the garbage collector's lists, memory can be read in large pieces and does not break when it
 * changes. Pages that are not resident are left alone.
 */
#pragma once

#include "base/map.h"
#include "unwind/runtimes/python/asyncio.h"

struct heap_area {
	uint64_t start, limit;
};

/* `{ 0 }` has found nothing. */
struct heap_search {
	/* Words that have held one of the types. One stays for a pass after it last did. */
	address_list places;
	bool is_complete;

	struct map passes; /* The last pass that saw each place. */
	uint64_t pass;
	VEC(struct heap_area) areas; /* What is left of this pass, the next last. */
	int64_t next_pass_ns, pass_cost_ns;
	size_t turn; /* Of the places whose pages are looked at between passes. */
};

/* `types` is in order. */
void heap_search_continue(struct heap_search *search, pid_t tid, const address_list *types,
			  int64_t deadline_ns);

void heap_search_deinit(struct heap_search *search);

/* For qsort and bsearch. */
int compare_addresses(const void *a, const void *b);
