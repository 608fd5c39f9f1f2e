/* Keeps a process's list of threads true, and goes through it on each tick. */
#pragma once

#include "attach/watch.h"

/* Any thread. */
struct process *process_open(struct watch *watch, pid_t pid, struct capture_hook hook, void *owner,
			     struct error *err);

/* Returns false once the process has ended. Adds the number of its idle threads to *idle_count. */
bool process_tick(struct watch *watch, struct process *process, size_t *idle_count);

/* Reports that from now on nothing is known about its threads. */
void process_report_gap(struct watch *watch, struct process *process);

/* Reports its end, and frees it. */
void process_close(struct watch *watch, struct process *process);
