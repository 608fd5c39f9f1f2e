#include <errno.h>
#include <poll.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/live.h"
#include "cli/signals.h"
#include "cli/summary.h"
#include "cli/terminal.h"
#include "cli/top/browser.h"
#include "cli/top/screen.h"
#include "output/output.h"

#define PLAIN_INTERVAL_NS (2 * NS_PER_S)
#define MESSAGE_NS (5 * NS_PER_S)
#define KEYS "c/w CPU/wall  o order  t threads  Enter callers  p pause  r reset  s save  q quit"

enum {
	PLAIN_ROWS = 20,
	HEADER_ROWS = 4, /* The title, the totals, the caption and the table's heading. */
	FOOTER_ROWS = 2, /* A message and the keys. */
};

struct top {
	struct live live;
	struct store store;
	struct browser browser;
	size_t table_rows;
	char *message; /* Printable. */
	int64_t message_ns;
	bool quits;
};

static void top_deinit(struct top *top)
{
	live_deinit(&top->live);
	browser_deinit(&top->browser);
	store_deinit(&top->store);
	free(top->message);
}

static void set_message(struct top *top, const char *start, const char *text)
{
	struct buffer message = { 0 };

	buffer_add_text(&message, start);
	text_add_printable(&message, text);
	free(top->message);
	top->message = buffer_take(&message);
	top->message_ns = clock_now_ns();
}

static bool save_as(struct top *top, const char *path, struct error *err)
{
	struct sink *output = output_open(path, top->live.options->format, top->live.notes, err);

	if (!output)
		return false;

	const struct tally *tally = store_hold(&top->store);
	bool saved = tally->totals[VALUE_SAMPLES] ? tally_replay(tally, output, err)
						  : error_set(err, "there are no samples yet");

	store_release(&top->store);
	sink_destroy(output);
	if (saved)
		set_message(top, "Saved ", path);
	return saved;
}

static bool save(struct top *top, struct error *err)
{
	AUTO_FREE char *default_path = live_default_path(&top->live);

	vec_each(path, &top->live.options->outputs) {
		if (!save_as(top, *path, err))
			return false;
	}
	return top->live.options->outputs.count || save_as(top, default_path, err);
}

static bool check_outputs(const struct options *options, struct error *err)
{
	vec_each(path, &options->outputs) {
		if (strcmp(*path, "-") == 0)
			return error_set(err, "standard output is for the tables. Give -o a file");

		struct sink *output = output_open(*path, options->format, NULL, err);

		if (!output)
			return false;
		sink_destroy(output);
	}
	return true;
}

static void add_header(struct buffer *out, struct top *top, const char *state)
{
	const struct page *page = &top->browser.page;

	text_add_printable(out, *page->title ? page->title : "sampler top");
	buffer_printf(out, "\n%s", state);
	page_add_totals(out, page);
	browser_add_caption(out, &top->browser);
}

/* Each note gets its turn; after the last, the first loss stays. */
static void add_message(struct buffer *out, struct top *top)
{
	struct live *live = &top->live;
	struct notes *losses = notes_create();
	const char *note = notes_get(live->notes, live->notes_said);
	bool is_stale = !top->message || clock_now_ns() - top->message_ns > MESSAGE_NS;

	session_get_totals(live->session, &live->totals);
	totals_describe_losses(&live->totals, losses);
	if (is_stale && note) {
		set_message(top, "Note: ", note);
		live->notes_said++;
	} else if (is_stale && notes_get(losses, 0)) {
		set_message(top, "Note: ", notes_get(losses, 0));
	}
	buffer_add_text(out, top->message ?: "");
	notes_destroy(losses);
}

static const char *state_of(const struct top *top)
{
	if (top->store.paused)
		return "[paused] ";
	if (top->live.stopping)
		return "[ended] ";
	return session_live_processes(top->live.session) ? "" : "[waiting for a match] ";
}

static void draw(struct top *top)
{
	AUTO(buffer_deinit) struct buffer text = { 0 };
	struct screen_size size = screen_begin();

	top->table_rows = size.rows - MIN(size.rows, HEADER_ROWS + FOOTER_ROWS);
	add_header(&text, top, state_of(top));

	size_t selected = browser_add_rows(&text, &top->browser, top->table_rows, size.columns);
	const char *next = buffer_text(&text);

	for (size_t row = 0; *next; row++) {
		enum screen_style style =
			row && row != HEADER_ROWS - 1 ? SCREEN_PLAIN : SCREEN_BOLD;

		next = screen_put(row, next,
				  row == HEADER_ROWS + selected ? SCREEN_REVERSE : style);
	}
	text.size = 0;
	add_message(&text, top);
	screen_put(HEADER_ROWS + top->table_rows, buffer_text(&text), SCREEN_PLAIN);
	screen_put(HEADER_ROWS + top->table_rows + 1, KEYS, SCREEN_BOLD);
	screen_show();
}

static void navigate(struct browser *browser, int key, int64_t table_rows)
{
	switch (key) {
	case SCREEN_UP:
	case SCREEN_DOWN:
		browser_move(browser, key == SCREEN_UP ? -1 : 1);
		break;
	case SCREEN_PAGE_UP:
	case SCREEN_PAGE_DOWN:
		browser_move(browser, key == SCREEN_PAGE_UP ? -table_rows : table_rows);
		break;
	case SCREEN_HOME:
	case SCREEN_END:
		browser_move(browser, key == SCREEN_HOME ? INT32_MIN : INT32_MAX);
		break;
	case SCREEN_ENTER:
		browser_enter(browser);
		break;
	case SCREEN_BACK:
		browser_back(browser);
		break;
	case 'c':
	case 'w':
		browser_choose_value(browser, key == 'c' ? VALUE_CPU : VALUE_WALL);
		break;
	case 'o':
		browser_toggle_order(browser);
		break;
	case 't':
		browser_toggle_threads(browser);
		break;
	default:
		break;
	}
}

static void obey(struct top *top, int key)
{
	struct error err;

	if (key == 'q') {
		top->quits = true;
	} else if (key == 's') {
		if (!save(top, &err))
			set_message(top, "Not saved: ", err.text);
	} else if (key == 'p' || key == ' ' || key == 'r') {
		(key == 'r' ? store_reset : store_toggle_pause)(&top->store);
		browser_refresh(&top->browser);
	} else {
		navigate(&top->browser, key, (int64_t)top->table_rows);
	}
}

/* When the targets end by themselves, what they left stays on the screen to be looked at. */
static bool stays_on_screen(struct top *top)
{
	struct live *live = &top->live;

	if (top->quits || live->was_interrupted || !isatty(STDIN_FILENO))
		return false;
	if (!session_is_over(live->session))
		return true;
	session_get_totals(live->session, &live->totals);
	return !live->options->duration_ns && totals_samples_with_stack(&live->totals);
}

static void run_on_screen(struct top *top)
{
	top->live.before_suspending = screen_yield;
	while (stays_on_screen(top)) {
		bool has_terminal = !terminal_is_background(STDIN_FILENO);

		if (has_terminal)
			draw(top);
		if (!live_wait(&top->live, has_terminal ? STDIN_FILENO : -1, NS_PER_S)) {
			browser_refresh(&top->browser);
			continue;
		}
		for (int key; !top->quits && (key = screen_take_key()) != SCREEN_NO_KEY;)
			obey(top, key);
	}
	top->live.before_suspending = NULL;
	top->live.notes_said = 0; /* They went with the screen. */
	if (top->quits)
		session_hurry(top->live.session);
}

/* Prints nothing while there are no samples. */
static bool print_table(struct top *top, struct error *err)
{
	AUTO(buffer_deinit) struct buffer text = { 0 };

	browser_refresh(&top->browser);
	if (!top->browser.page.duration_ns)
		return true;
	add_header(&text, top, "");
	page_add_rows(&text, &top->browser.page, 0, PLAIN_ROWS, terminal_columns(STDOUT_FILENO));
	buffer_add_byte(&text, '\n');
	return print_result(&text, err);
}

/* A reader that has stalled must not keep sampler from its signals. */
static bool can_print(void)
{
	return poll(&(struct pollfd){ STDOUT_FILENO, POLLOUT, 0 }, 1, 0) > 0;
}

/* A failure to print comes again with the last table, and is said then. */
static void run_plainly(struct top *top)
{
	struct live *live = &top->live;
	int64_t due_ns = clock_now_ns() + PLAIN_INTERVAL_NS / 2;

	while (!session_is_over(live->session)) {
		live_say_notes(live);
		if (clock_now_ns() >= due_ns) {
			if (!live->stopping && can_print() &&
			    !print_table(top, &(struct error){ 0 }))
				live_stop(live);
			due_ns = clock_now_ns() + PLAIN_INTERVAL_NS;
		}
		live_wait(live, -1, due_ns - clock_now_ns());
	}
}

static bool conclude(struct top *top, struct error *err)
{
	struct live *live = &top->live;

	if (!live_finish(live, err))
		return false;

	totals_describe_losses(&live->totals, live->notes);
	if (live->options->outputs.count && !save(top, err))
		return false;
	if (!live->launch)
		signals_release();
	if (!print_table(top, err) && err->code != EPIPE)
		return false;
	live_say_notes(live);
	if (!live->options->quiet)
		summary_suggest_children(&live->totals, targets_left_out(live->targets));
	return true;
}

static int run(const struct options *options)
{
	AUTO(top_deinit) struct top top = { 0 };
	struct live *live = &top.live;
	struct error err;
	int status = live_init(live, options, &command_top);

	store_init(&top.store);
	browser_init(&top.browser, &top.store, options->value);
	if (status != EXIT_DONE)
		return status;
	if (!check_outputs(options, &err) || !live_start(live, &top.store.sink, &err))
		return live_end(live, &err);

	struct screen *screen =
		live->launch || terminal_is_background(STDIN_FILENO) ? NULL : screen_open();

	if (screen) {
		run_on_screen(&top);
		screen_close(screen);
	} else {
		run_plainly(&top);
	}
	return live_end(live, conclude(&top, &err) ? NULL : &err);
}

const struct command command_top = {
	.name = "top",
	.bit = FOR_TOP,
	.arguments = "[OPTION...] " TARGET_USAGE,
	.purpose = "show the hottest functions and threads, live",
	.examples = "  sudo sampler top -n redis-server            its keys are on the last line\n"
		    "  sudo sampler top -p 1234 -o seen.pb.gz      and keep the profile\n"
		    "  sudo sampler top -p 1234 -d 10 >top.txt     plain tables\n",
	.run = run,
};
