#include "cli/top/page.h"

#include <inttypes.h>

#include "output/views/function_text.h"
#include "output/views/wording.h"
#include "profile/amount.h"

void page_deinit(struct page *page)
{
	function_table_deinit(&page->functions);
	vec_each(thread, &page->threads)
		free(thread->name);
	vec_deinit(&page->threads);
	free(page->title);
	*page = (struct page){ 0 };
}

static struct label label_of(const struct sample *sample, const char *key)
{
	const struct label *label = labels_find(sample->labels, sample->label_count, key);

	return label ? *label : (struct label){ .text = "" };
}

static bool is_in_state(const struct sample *sample, const char *state)
{
	return strcmp(label_of(sample, LABEL_STATE).text, state) == 0;
}

/* Never 0. A process's parked tasks count as one thread. */
static uint64_t thread_key(const struct sample *sample)
{
	uint64_t ids = hash_combine(label_of(sample, LABEL_PID).number,
				    label_of(sample, LABEL_TID).number);

	return hash_combine(ids, is_in_state(sample, "parked")) | 1;
}

static void count_thread(struct page *page, struct map *numbers, const struct sample *sample)
{
	uint64_t key = thread_key(sample), number = map_get(numbers, key);
	const char *name = label_of(sample, LABEL_THREAD_NAME).text;

	if (!number) {
		vec_push(&page->threads, { .key = key,
					   .pid = label_of(sample, LABEL_PID).number,
					   .tid = label_of(sample, LABEL_TID).number });
		number = page->threads.count;
		map_put(numbers, key, number);
	}

	struct thread_row *row = &page->threads.items[number - 1];

	if (is_in_state(sample, "parked"))
		name = "[parked tasks]";
	else if (!*name && !row->tid)
		name = FRAME_UNSAMPLED;
	if (!row->name ||
	    strcmp(row->name, name) != 0) { /* The latest stack has the latest name. */
		free(row->name);
		row->name = xstrdup(name);
	}
	amounts_add(row->values, sample->values, RECORDED_VALUES);
	if (is_in_state(sample, "running"))
		row->running_ns += sample->values[VALUE_WALL];
	row->rank = row->values[page->value];
}

static int compare_threads(const void *left, const void *right)
{
	const struct thread_row *a = left, *b = right;

	return COMPARE(b->rank, a->rank) ?: COMPARE(a->pid, b->pid) ?: COMPARE(a->tid, b->tid);
}

static bool is_function(struct frame frame, void *key)
{
	return frame_key(frame, false) == *(uint64_t *)key;
}

static void count_samples(struct page *page, const struct tally *tally,
			  const struct page_subject *subject)
{
	AUTO(tally_cursor_deinit) struct tally_cursor cursor = { 0 };
	AUTO(map_deinit) struct map thread_numbers = { 0 };
	uint64_t function = subject->function;
	struct sample sample;

	while (tally_next(tally, &cursor, &sample)) {
		if (subject->thread && thread_key(&sample) != subject->thread)
			continue;
		page->whole += sample.values[page->value];
		if (page->kind == PAGE_THREADS)
			count_thread(page, &thread_numbers, &sample);
		else if (!sample.values[page->value])
			continue;
		else if (page->kind == PAGE_FUNCTIONS)
			function_table_add(&page->functions, &sample);
		else
			function_table_add_callers(&page->functions, &sample,
						   (struct frame_test){ is_function, &function });
	}
}

void page_build(struct page *page, const struct tally *tally, const struct page_subject *subject,
		enum recorded_value value, enum function_order order)
{
	page_deinit(page);
	*page = (struct page){
		.kind = subject->kind,
		.value = value,
		.functions.type_count = RECORDED_VALUES,
		.title = xstrdup(tally->header.title ?: ""),
		.duration_ns = tally->footer.duration_ns,
	};
	memcpy(page->totals, tally->totals, sizeof(page->totals));
	count_samples(page, tally, subject);
	vec_sort(&page->threads, compare_threads);
	function_table_sort(&page->functions, value,
			    page->kind == PAGE_CALLERS ? ORDER_BY_TOTAL : order);
	if (page->kind == PAGE_CALLERS)
		page->whole = page->functions.totals[value];
	page->row_count = page->threads.count + page->functions.rows.count;
}

uint64_t page_row_key(const struct page *page, size_t row)
{
	return page->kind == PAGE_THREADS ? page->threads.items[row].key
					  : page->functions.rows.items[row]->key;
}

char *page_row_name(const struct page *page, size_t row)
{
	if (page->kind != PAGE_THREADS)
		return xstrdup(page->functions.rows.items[row]->name);

	const struct thread_row *thread = &page->threads.items[row];

	return thread->tid ? xasprintf("thread %" PRId64 " \"%s\"", thread->tid, thread->name)
			   : xstrdup(thread->name);
}

void page_add_totals(struct buffer *out, const struct page *page)
{
	buffer_printf(out, "%s, %s samples, CPU %.1f%% of a core\n",
		      text_duration(page->duration_ns).text,
		      text_count(page->totals[VALUE_SAMPLES]).text,
		      100 * amount_share(page->totals[VALUE_CPU], page->duration_ns));
}

static void add_thread(struct buffer *out, const struct page *page, const struct thread_row *row,
		       size_t columns)
{
	AUTO_FREE char *tid = row->tid ? xasprintf("%" PRId64, row->tid) : xstrdup("-");
	size_t start = out->size;

	buffer_printf(out, "%7s %9s %11s %8s %8" PRId64 " %8s  ",
		      wording_share(amount_share(row->rank, page->whole)).text,
		      text_duration(row->values[VALUE_CPU]).text,
		      text_duration(row->values[VALUE_WALL]).text,
		      wording_share(amount_share(row->running_ns, row->values[VALUE_WALL])).text,
		      row->pid, tid);
	wording_add_fitted(out, row->name, columns - MIN(columns, out->size - start));
	buffer_add_byte(out, '\n');
}

void page_add_rows(struct buffer *out, const struct page *page, size_t first, size_t count,
		   size_t columns)
{
	struct function_table shown = page->functions; /* Shares the rows. */

	count = MIN(count, page->row_count - first);
	if (page->kind == PAGE_THREADS) {
		buffer_printf(out, "%7s %9s %11s %8s %8s %8s  Thread\n", "Share", "CPU", "Wall",
			      "Running", "PID", "TID");
		for (size_t i = first; i < first + count; i++)
			add_thread(out, page, &page->threads.items[i], columns);
		return;
	}
	if (first)
		shown.rows.items += first;
	function_text_add(out, &shown, count,
			  &(struct table_layout){
				  .type = page->value,
				  .unit = "nanoseconds",
				  .whole = page->whole,
				  .columns = columns,
				  .heading = page->kind == PAGE_CALLERS ? "Caller" : "Function" });
}
