/* One of top's tables, worked out from a tally. It copies what it needs, and draws nothing. */
#pragma once

#include "base/buffer.h"
#include "output/views/function_table.h"
#include "profile/tally.h"

enum page_kind {
	PAGE_FUNCTIONS,
	PAGE_THREADS,
	PAGE_CALLERS,
};

/* What a page is of. */
struct page_subject {
	enum page_kind kind;
	uint64_t thread, function; /* Keys of rows. A thread of 0 is all of them. */
};

struct thread_row {
	uint64_t key;
	int64_t pid, tid;
	char *name;
	int64_t values[RECORDED_VALUES], running_ns;
	int64_t rank;
};

/* `{ 0 }` is an empty page. Its rows are those that have some of the value. */
struct page {
	enum page_kind kind;
	enum recorded_value value;
	struct function_table functions;
	VEC(struct thread_row) threads;
	size_t row_count;

	char *title;
	int64_t duration_ns, totals[RECORDED_VALUES];
	int64_t whole; /* What is 100%. */
};

/* Replaces what the page had. */
void page_build(struct page *page, const struct tally *tally, const struct page_subject *subject,
		enum recorded_value value, enum function_order order);
void page_deinit(struct page *page);

uint64_t page_row_key(const struct page *page, size_t row);

/* Untrusted text, for the caller to free. */
char *page_row_name(const struct page *page, size_t row);

/* These append lines that are safe for a terminal. */
void page_add_totals(struct buffer *out, const struct page *page);

/* A heading, and at most `count` rows from `first` on. */
void page_add_rows(struct buffer *out, const struct page *page, size_t first, size_t count,
		   size_t columns);
