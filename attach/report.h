/* Builds sightings. They wait in the watch until report_send(). */
#pragma once

#include "attach/watch.h"

/* An empty snapshot with the thread's ids. It is the same one until report_snapshot() takes it. */
struct snapshot *report_prepare_snapshot(struct watch *watch, const struct thread *thread);

/* These report `thread->status` from `moment` on. */
struct sighting *report_thread(struct watch *watch, struct thread *thread, struct moment moment,
			       enum stack_source source);
struct sighting *report_snapshot(struct watch *watch, struct thread *thread, struct moment moment);
void report_loss(struct watch *watch, struct thread *thread, struct moment moment, enum loss loss);

/* Takes in a reading of the thread's clock; the next sighting of the thread carries it. */
void report_note_clock(struct thread *thread, const struct counters *counters);

/* A sighting of another kind, at the current tick. */
struct sighting *report_about_thread(struct watch *watch, struct thread *thread,
				     enum sighting_kind kind);
void report_about_process(struct watch *watch, struct process *process, enum sighting_kind kind);
struct sighting *report_checkpoint(struct watch *watch);

void report_send(struct watch *watch);

/* Any thread. Keeps it for reuse, or frees it. */
void report_recycle_snapshot(struct watch *watch, struct snapshot *snapshot);
void report_free_snapshots(struct watch *watch);
