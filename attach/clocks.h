/* The CPU clocks of a process and of its threads, and what the two together tell. */
#pragma once

#include "attach/watch.h"

/* The kernel adds up every thread for this, so it is cheap only while there are few. */
void clocks_read_process(struct process *process);

/* Reports the CPU time used so far, ahead of a checkpoint; unless `exactly`, to within 2 ms. */
void clocks_report(struct watch *watch, struct process *process, bool exactly);

/* Whether the clocks prove that no dormant thread has run since the last call. It reads none. */
bool clocks_show_dormant_at_rest(struct process *process);
