#include "cli/top/browser.h"

#include "base/text.h"

enum {
	LONGEST_TRAIL = 4096
};

static void leave(struct browser *browser)
{
	free(vec_last(&browser->trail).thread_name);
	free(vec_last(&browser->trail).function_name);
	browser->trail.count--;
}

static void start_over(struct browser *browser, enum page_kind kind)
{
	while (browser->trail.count)
		leave(browser);
	vec_push(&browser->trail, { .subject.kind = kind });
	browser_refresh(browser);
}

void browser_init(struct browser *browser, struct store *store, const char *value)
{
	*browser = (struct browser){
		.store = store,
		.value = value && strcasecmp(value, "wall") == 0 ? VALUE_WALL : VALUE_CPU,
		.is_value_chosen = value,
	};
	start_over(browser, PAGE_FUNCTIONS);
}

void browser_deinit(struct browser *browser)
{
	while (browser->trail.count)
		leave(browser);
	vec_deinit(&browser->trail);
	page_deinit(&browser->page);
}

void browser_refresh(struct browser *browser)
{
	const struct tally *tally = store_hold(browser->store);
	struct place *place = &vec_last(&browser->trail);
	struct page *page = &browser->page;

	if (!browser->is_value_chosen && tally->footer.duration_ns)
		browser->value = tally->footer.default_type;
	page_build(page, tally, &place->subject, browser->value, browser->order);
	store_release(browser->store);
	place->selected = MIN(place->selected, MAX(page->row_count, 1) - 1);
	for (size_t row = 0; place->selected_key && row < page->row_count; row++) {
		if (page_row_key(page, row) == place->selected_key)
			place->selected = row;
	}
}

void browser_move(struct browser *browser, int64_t rows)
{
	struct place *place = &vec_last(&browser->trail);
	int64_t last = (int64_t)browser->page.row_count - 1;

	place->selected = MAX(MIN((int64_t)place->selected + rows, last), 0);
	place->selected_key = place->selected ? page_row_key(&browser->page, place->selected) : 0;
}

void browser_enter(struct browser *browser)
{
	const struct place *from = &vec_last(&browser->trail);
	struct place to = { .subject = from->subject };

	if (!browser->page.row_count || browser->trail.count == LONGEST_TRAIL)
		return;

	uint64_t key = page_row_key(&browser->page, from->selected);
	char *name = page_row_name(&browser->page, from->selected);

	if (from->subject.kind == PAGE_THREADS) {
		to.subject = (struct page_subject){ .kind = PAGE_FUNCTIONS, .thread = key };
		to.thread_name = name;
	} else {
		to.subject.kind = PAGE_CALLERS;
		to.subject.function = key;
		to.function_name = name;
		to.thread_name = from->thread_name ? xstrdup(from->thread_name) : NULL;
	}
	vec_push(&browser->trail, to);
	browser_refresh(browser);
}

void browser_back(struct browser *browser)
{
	if (browser->trail.count == 1) {
		start_over(browser, PAGE_FUNCTIONS);
		return;
	}
	leave(browser);
	browser_refresh(browser);
}

void browser_toggle_threads(struct browser *browser)
{
	start_over(browser, browser->page.kind == PAGE_THREADS ? PAGE_FUNCTIONS : PAGE_THREADS);
}

void browser_choose_value(struct browser *browser, enum recorded_value value)
{
	browser->value = value;
	browser->is_value_chosen = true;
	browser_refresh(browser);
}

void browser_toggle_order(struct browser *browser)
{
	browser->order = browser->order == ORDER_BY_OWN ? ORDER_BY_TOTAL : ORDER_BY_OWN;
	browser_refresh(browser);
}

void browser_add_caption(struct buffer *out, const struct browser *browser)
{
	const struct place *place = &vec_last(&browser->trail);

	if (place->subject.kind == PAGE_FUNCTIONS) {
		buffer_printf(out, "Functions by %s",
			      browser->order == ORDER_BY_OWN ? "own" : "total");
	} else if (place->subject.kind == PAGE_THREADS) {
		buffer_add_text(out, "Threads by");
	} else {
		buffer_add_text(out, "Callers of ");
		text_add_printable(out, place->function_name);
		buffer_add_text(out, " by");
	}
	buffer_add_text(out, browser->value == VALUE_WALL ? " wall time" : " CPU time");
	if (place->thread_name) {
		buffer_add_text(out, ", in ");
		text_add_printable(out, place->thread_name);
	}
	if (browser->value == VALUE_WALL && !browser->is_value_chosen)
		buffer_add_text(out, " (the target is idle)");
	buffer_add_byte(out, '\n');
}

size_t browser_add_rows(struct buffer *out, struct browser *browser, size_t count, size_t columns)
{
	struct place *place = &vec_last(&browser->trail);
	size_t row_count = browser->page.row_count;

	place->first_shown = MIN(place->first_shown, row_count - MIN(row_count, count));
	place->first_shown = MIN(place->first_shown, place->selected);
	if (count && place->selected >= place->first_shown + count)
		place->first_shown = place->selected - count + 1;
	page_add_rows(out, &browser->page, place->first_shown, count, columns);
	return place->selected - place->first_shown;
}
