#include "cli/summary.h"

#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "cli/recording/outlet.h"
#include "cli/terminal.h"
#include "output/hotspots.h"
#include "output/output.h"

#define ERASE_LINE "\r\033[K"
/* The kernel gives a family's time in steps of 10 ms, so less may be only rounding. */
#define SURE_CPU_NS (30 * NS_PER_MS)

enum {
	HOTTEST_FUNCTIONS = 10,
	SHOWN_PROCESSES = 50,
};

static void show(const struct buffer *text)
{
	file_write_all(STDERR_FILENO, text->bytes, text->size);
}

void progress_show(const struct progress *progress)
{
	AUTO(buffer_deinit) struct buffer line = { 0 };

	buffer_printf(&line, ERASE_LINE "Recording: %s", text_duration(progress->elapsed_ns).text);
	if (progress->duration_ns)
		buffer_printf(&line, " of %s", text_duration(progress->duration_ns).text);
	buffer_printf(&line, ", %s samples, %s. %s", text_count(progress->samples).text,
		      text_size(progress->size_bytes).text, progress->hint);
	/* A line that wraps could not be erased. */
	line.size = MIN(line.size, strlen(ERASE_LINE) + terminal_columns(STDERR_FILENO) - 1);
	show(&line);
}

void progress_erase(void)
{
	file_write_all(STDERR_FILENO, ERASE_LINE, strlen(ERASE_LINE));
}

static const char *plural(int64_t count)
{
	return count == 1 ? "" : "s";
}

static double percent(int64_t part, int64_t whole)
{
	return whole ? 100.0 * (double)part / (double)whole : 0;
}

static void add_process(struct buffer *text, const struct process_totals *process)
{
	text_add_printable(text, process->name);
	buffer_printf(text, "%s(PID %d)", *process->name ? " " : "", process->pid);
}

static void add_headline(struct buffer *text, const struct totals *totals)
{
	buffer_add_text(text, "Recorded ");
	if (totals->process_count == 1)
		add_process(text, &totals->processes[0]);
	else
		buffer_printf(text, "%zu processes", totals->process_count);
	buffer_printf(text, " for %s%s: %s sample%s of %s thread%s.\n",
		      text_duration(totals->duration_ns).text,
		      totals->process_count == 1 && totals->processes[0].ended_early
			      ? ", until it exited"
			      : "",
		      text_count(totals->samples).text, plural(totals->samples),
		      text_count(totals->threads).text, plural(totals->threads));
}

static void add_process_lines(struct buffer *text, const struct totals *totals)
{
	size_t shown = MIN(totals->listed_processes, SHOWN_PROCESSES);

	buffer_printf(text, "\n%10s %9s %8s  %s\n", "cpu", "samples", "threads", "process");
	for (const struct process_totals *process = totals->processes;
	     process < totals->processes + shown; process++) {
		buffer_printf(text, "%10s %9s %8s  ", text_duration(process->cpu_ns).text,
			      text_count(process->samples).text, text_count(process->threads).text);
		add_process(text, process);
		buffer_add_text(text, process->ended_early ? ", exited\n" : "\n");
	}
	if (totals->process_count > shown)
		buffer_printf(text, "%31sand %zu more that used less CPU\n", "",
			      totals->process_count - shown);
}

static void add_figures(struct buffer *text, const struct totals *totals)
{
	const struct tracer_stats *stats = &totals->tracer;
	double complete =
		percent(totals->samples_by_end[WALK_COMPLETE], totals_samples_with_stack(totals));

	buffer_printf(text, "CPU used:  %s, %.1f%% of a core\n", text_duration(totals->cpu_ns).text,
		      percent(totals->cpu_ns, totals->duration_ns));
	/* Rounding down, so that 100% means every one. */
	buffer_printf(text, "Stacks:    %.1f%% complete\n", (double)(int)(complete * 10) / 10);
	if (stats->stops)
		buffer_printf(text, "Pauses:    %s, median %s, 99th percentile %s, longest %s\n",
			      text_count(stats->stops).text,
			      text_duration(stats->pause_median_ns).text,
			      text_duration(stats->pause_p99_ns).text,
			      text_duration(stats->pause_longest_ns).text);
	else
		buffer_add_text(text, "Pauses:    none\n");
}

static void add_losses(struct buffer *text, const struct totals *totals)
{
	struct notes *losses = notes_create();
	const char *loss;

	totals_describe_losses(totals, losses);
	buffer_printf(text, "Losses:    %s\n", notes_get(losses, 0) ?: "none");
	for (size_t i = 1; (loss = notes_get(losses, i)); i++)
		buffer_printf(text, "           %s\n", loss);
	notes_destroy(losses);
}

void summary_show(const struct totals *totals, const struct sink *hotspots, const char *value)
{
	AUTO(buffer_deinit) struct buffer text = { 0 };
	enum recorded_value shown = outlet_default_value(value, totals);
	bool bold = terminal_has_colour(STDERR_FILENO);

	add_headline(&text, totals);
	if (totals->process_count > 1)
		add_process_lines(&text, totals);
	if (!value && shown == VALUE_WALL)
		buffer_add_text(
			&text,
			"The target was idle (under 1% of a core), so the profile opens on wall time.\n");
	buffer_printf(&text, "\n%sHottest functions by %s time%s\n", bold ? "\033[1m" : "",
		      shown == VALUE_WALL ? "wall" : "CPU", bold ? "\033[0m" : "");
	hotspots_add_table(hotspots, shown, HOTTEST_FUNCTIONS, terminal_columns(STDERR_FILENO),
			   &text);
	buffer_add_byte(&text, '\n');
	add_figures(&text, totals);
	add_losses(&text, totals);
	show(&text);
}

void summary_suggest_children(const struct totals *totals, struct left_out left_out)
{
	AUTO(buffer_deinit) struct buffer text = { 0 };
	int64_t their_ns = left_out.family_cpu_ns - totals->cpu_ns;

	if (their_ns > MAX(totals->duration_ns / 100, SURE_CPU_NS) && their_ns > 4 * totals->cpu_ns)
		buffer_printf(&text,
			      "Hint:      child processes used %s of CPU time. Add --children to "
			      "record them too.\n",
			      text_duration(their_ns).text);
	else if (left_out.processes && totals_are_idle(totals))
		buffer_add_text(&text, "Hint:      the target has child processes. Add --children "
				       "to record them too.\n");
	show(&text);
}

void summary_show_output(const char *path, const struct sink *output)
{
	AUTO(buffer_deinit) struct buffer text = { 0 };
	AUTO(buffer_deinit) struct buffer hint = { 0 };

	buffer_add_text(&text, "Wrote:     ");
	text_add_printable(&text, strcmp(path, "-") == 0 ? "standard output" : path);
	buffer_printf(&text, " (%s)\n", text_size(output_size_bytes(output)).text);
	output_add_viewing_hint(output, &hint);
	if (hint.size) {
		buffer_add_text(&text, "View it:   ");
		text_add_printable(&text, buffer_text(&hint));
		buffer_add_byte(&text, '\n');
	}
	show(&text);
}
