#include "attach/priority.h"

#include <sched.h>
#include <stdint.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"

/* The kernel's struct sched_attr, which not every C library declares. */
struct scheduling {
	uint32_t size, policy;
	uint64_t flags;
	int32_t nice;
	uint32_t priority;
	uint64_t runtime_ns, deadline_ns, period_ns;
};

void priority_raise(void)
{
	prctl(PR_SET_TIMERSLACK, 1L);
	if (sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ .sched_priority = 1 }) == 0)
		return;

	/* Anyone may ask for a short slice, which since Linux 6.12 preempts longer ones. */
	struct scheduling scheduling = {
		.size = sizeof(scheduling),
		.policy = SCHED_OTHER,
		.nice = getpriority(PRIO_PROCESS, 0),
		.runtime_ns = 100 * NS_PER_US,
	};

	syscall(SYS_sched_setattr, 0, &scheduling, 0);
}
