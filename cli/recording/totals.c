#include "cli/recording/totals.h"

#include "attach/pacing.h"
#include "base/text.h"

void totals_add_process(struct totals *totals, const struct process_totals *process)
{
	size_t place = totals->listed_processes;

	totals->process_count++;
	while (place && totals->processes[place - 1].cpu_ns < process->cpu_ns)
		place--;
	if (place == PROCESS_TOTALS_MAX)
		return;
	totals->listed_processes = MIN(totals->listed_processes + 1, PROCESS_TOTALS_MAX);
	memmove(&totals->processes[place + 1], &totals->processes[place],
		(totals->listed_processes - 1 - place) * sizeof(*process));
	totals->processes[place] = *process;
}

static void subtract(int64_t *counts, const int64_t *before, size_t size)
{
	for (size_t i = 0; i < size / sizeof(*counts); i++)
		counts[i] -= before[i];
}

struct totals totals_since(const struct totals *totals, const struct totals *before)
{
	struct totals since = *totals;

#define SUBTRACT(field) \
	subtract((void *)&since.field, (const void *)&before->field, sizeof(since.field))
	SUBTRACT(duration_ns);
	SUBTRACT(samples);
	SUBTRACT(cpu_ns);
	SUBTRACT(unsampled_cpu_ns);
	SUBTRACT(samples_by_end);
	SUBTRACT(samples_by_loss);
	SUBTRACT(wall_ns_by_loss);
	SUBTRACT(parked_samples);
	SUBTRACT(parked_cut);
	SUBTRACT(tracer);
#undef SUBTRACT
	return since;
}

int64_t totals_samples_with_stack(const struct totals *totals)
{
	return totals->samples_by_loss[LOSS_NONE];
}

bool totals_are_idle(const struct totals *totals)
{
	return totals->cpu_ns + totals->unfound_cpu_ns < totals->duration_ns / 100;
}

static void describe_samples(const struct totals *totals, struct notes *sentences)
{
	static const char *const reasons[LOSS_COUNT] = {
		[LOSS_TRACED] = "another tracer, such as a debugger, had the thread",
		[LOSS_DENIED] = "access to the thread was denied; if it changed its user, use sudo",
		[LOSS_FOREIGN] = "the process ran a 32-bit Arm program, which sampler cannot read",
		[LOSS_NO_STOP] = "the thread had not stopped by the end",
		[LOSS_RESTLESS] = "the thread changed state during every look",
		[LOSS_SUSPENDED] = "sampler was suspended or held up",
	};

	for (int loss = LOSS_NONE + 1; loss < LOSS_COUNT; loss++) {
		if (totals->wall_ns_by_loss[loss])
			notes_add(sentences,
				  "lost: %s samples (%s of wall time, shown as [unsampled]): %s",
				  text_count(totals->samples_by_loss[loss]).text,
				  text_duration(totals->wall_ns_by_loss[loss]).text, reasons[loss]);
	}
	for (int end = WALK_COMPLETE + 1; end < WALK_END_COUNT; end++) {
		if (totals->samples_by_end[end])
			notes_add(sentences, "cut: %s stacks end in [truncated]: %s",
				  text_count(totals->samples_by_end[end]).text,
				  walk_end_describe(end));
	}
	if (totals->parked_cut)
		notes_add(
			sentences,
			"cut: %s of %s samples of parked tasks end in [truncated]: a task can move on while it is read",
			text_count(totals->parked_cut).text,
			text_count(totals->parked_samples).text);
	if (totals->unsampled_cpu_ns > totals->cpu_ns / 1000)
		notes_add(
			sentences,
			"%s of CPU time is shown as [unsampled]: its threads were never seen running",
			text_duration(totals->unsampled_cpu_ns).text);
	if (totals->unfound_cpu_ns > totals->cpu_ns / 100)
		notes_add(sentences,
			  "not in the profile: at least %s of CPU time that processes used before "
			  "they were found or after their last sample. A higher -F sees more of it",
			  text_duration(totals->unfound_cpu_ns).text);
}

static void describe_pace(const struct tracer_stats *stats, struct notes *sentences)
{
	int64_t planned = stats->ticks + stats->missed_ticks;

	if (stats->missed_ticks)
		notes_add(
			sentences, "missed ticks: %lld of %lld%s", (long long)stats->missed_ticks,
			(long long)planned,
			stats->missed_ticks > planned / 50
				? ": sampler could not keep up and lowered the rate; times are still right"
				: "");
	if (stats->spared_for_budget)
		notes_add(sentences,
			  "the rate was lowered to keep pauses under %d%% of a thread's time: %s "
			  "samples repeat an earlier stack. -F overrides this",
			  PAUSE_BUDGET_PERCENT, text_count(stats->spared_for_budget).text);
	if (stats->cut_transfers)
		notes_add(
			sentences,
			"stops that may have cut a read or write short: %s. Those threads were stopped "
			"far less often: %s samples repeat an earlier stack",
			text_count(stats->cut_transfers).text,
			text_count(stats->spared_after_cut).text);
	if (stats->spared_in_transfer)
		notes_add(
			sentences,
			"%s samples of threads awake in a long read or write keep the stack last seen "
			"in that call, since a stop would have cut it short",
			text_count(stats->spared_in_transfer).text);
}

void totals_describe_losses(const struct totals *totals, struct notes *sentences)
{
	describe_samples(totals, sentences);
	describe_pace(&totals->tracer, sentences);
}
