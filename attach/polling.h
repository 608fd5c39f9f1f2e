/*
 * When each thread is looked at. One that has run lately is on every tick, and an idle one less
 * often. A dormant one has been idle for long, and is passed over while its process's clock proves
 * that it has not run.
 */
#pragma once

#include "attach/watch.h"

bool polling_is_idle(const struct watch *watch, const struct thread *thread);

/* On each tick, before the process's threads are polled. */
void polling_begin(struct watch *watch, struct process *process);

/* For a thread whose `due_ns` has come: looks at it if need be, and sets the next time. */
void polling_serve(struct watch *watch, struct thread *thread);
