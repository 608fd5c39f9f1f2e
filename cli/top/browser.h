/* Where the user is among top's pages, and what is selected. It knows no terminal. */
#pragma once

#include "cli/top/page.h"
#include "cli/top/store.h"

struct place {
	struct page_subject subject;
	char *thread_name, *function_name; /* May be NULL. */
	uint64_t selected_key;		   /* The selection follows its row; 0 stays at the top. */
	size_t selected, first_shown;
};

struct browser {
	struct store *store;
	VEC(struct place) trail; /* The last is shown. */
	struct page page;
	enum recorded_value value;
	bool is_value_chosen; /* Until it is, the recording's default applies. */
	enum function_order order;
};

/* `value` is as --value gave it, or NULL. */
void browser_init(struct browser *browser, struct store *store, const char *value);
void browser_deinit(struct browser *browser);

/* Works the page out anew. What changes the page does this by itself. */
void browser_refresh(struct browser *browser);

void browser_move(struct browser *browser, int64_t rows);

/* From a thread to its functions, and from a function to its callers. */
void browser_enter(struct browser *browser);
void browser_back(struct browser *browser);

void browser_toggle_threads(struct browser *browser);
void browser_choose_value(struct browser *browser, enum recorded_value value);
void browser_toggle_order(struct browser *browser);

/* Appends a printable line that says what the page shows. */
void browser_add_caption(struct buffer *out, const struct browser *browser);

/* Appends a heading and `count` rows around the selection, and returns its index among them. */
size_t browser_add_rows(struct buffer *out, struct browser *browser, size_t count, size_t columns);
