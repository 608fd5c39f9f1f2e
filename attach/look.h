/* One look at one thread: the cheapest and gentlest way that gives its present stack. */
#pragma once

#include "attach/watch.h"

/* Afterwards `thread->gone` says whether it has ceased to exist. */
void look_at(struct watch *watch, struct thread *thread);

/* Reports the thread's end, if it was being reported. */
void look_end_thread(struct watch *watch, struct thread *thread);
