#include <unistd.h>

#include "base/clock.h"
#include "cli/commands.h"
#include "cli/dumping/roster_text.h"
#include "cli/live.h"
#include "cli/signals.h"
#include "cli/terminal.h"

/* CPU time means nothing in one look, so only what concerns the stacks is said. */
static void note_losses(struct live *live, const struct roster *roster)
{
	if (!roster->stackless_count)
		memset(live->totals.wall_ns_by_loss, 0, sizeof(live->totals.wall_ns_by_loss));
	live->totals.unsampled_cpu_ns = 0;
	live->totals.tracer.missed_ticks = 0;
	totals_describe_losses(&live->totals, live->notes);
}

static int run(const struct options *options)
{
	AUTO(buffer_deinit) struct buffer text = { 0 };
	AUTO(roster_deinit) struct roster roster;
	AUTO(live_deinit) struct live live;
	struct error err;

	roster_init(&roster);

	int status = live_init(&live, options, &command_dump);

	if (status != EXIT_DONE)
		return status;
	if (!live_start(&live, &roster.sink, &err))
		return live_end(&live, &err);
	while (!session_is_over(live.session)) {
		live_say_notes(&live);
		live_wait(&live, -1, NS_PER_S);
	}
	if (!live_finish(&live, &err))
		return live_end(&live, &err);
	note_losses(&live, &roster);
	if (options->json)
		roster_add_json(&text, &roster, live.notes);
	else
		roster_add_text(&text, &roster, terminal_has_colour(STDOUT_FILENO));
	signals_release();

	bool printed = print_result(&text, &err);

	live_say_notes(&live);
	return live_end(&live, printed ? NULL : &err);
}

const struct command command_dump = {
	.name = "dump",
	.bit = FOR_DUMP,
	.arguments = "[OPTION...] {-p PID[,PID...] | -n NAME[,NAME...]}",
	.purpose = "show every thread's stack once, with equal stacks grouped",
	.examples = "  sudo sampler dump -p 1234                 what is it doing now?\n"
		    "  sudo sampler dump -n nginx --kernel       with the kernel's frames\n"
		    "  sudo sampler dump -p 1234 --json          for a script\n",
	.run = run,
};
