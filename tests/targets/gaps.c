/*
 * gaps DEPTH: reads the clock in a loop, DEPTH frames deep, and notes each gap: a pause, as the
 * thread itself sees it. A line is answered with the gaps since the last one, in ns. It leaves
 * out gaps in which the thread never slept, which are interrupts and preemptions.
 */
#include <poll.h>
#include <stdlib.h>
#include <sys/resource.h>

#include "tests/targets/target.h"

enum {
	SHORTEST_GAP_NS = 3000,
	MOST_GAPS = 100000
};

static long long gaps[MOST_GAPS];

static long times_slept(void)
{
	struct rusage usage;

	getrusage(RUSAGE_THREAD, &usage);
	return usage.ru_nvcsw;
}

static FRAME int watch_clock(int count)
{
	long slept = times_slept();
	long long before_ns = now_ns(CLOCK_MONOTONIC), until_ns = before_ns + 50000000;

	while (before_ns < until_ns) {
		long long after_ns = now_ns(CLOCK_MONOTONIC);

		if (after_ns - before_ns > SHORTEST_GAP_NS) {
			long now_slept = times_slept();

			if (now_slept > slept && count < MOST_GAPS)
				gaps[count++] = after_ns - before_ns;
			slept = now_slept;
			after_ns = now_ns(CLOCK_MONOTONIC);
		}
		before_ns = after_ns;
	}
	return count;
}

static FRAME void descend(int depth)
{
	if (depth > 1) {
		descend(depth - 1);
		burn(1);
		return;
	}
	ready();
	do {
		int count = 0;

		while (poll(&(struct pollfd){ 0, POLLIN, 0 }, 1, 0) == 0)
			count = watch_clock(count);
		while (count--)
			printf("%lld ", gaps[count]);
		puts("");
		fflush(stdout);
	} while (getchar() != EOF);
}

int main(int argc, char **argv)
{
	setbuf(stdin, NULL); /* poll() must see every line. */
	descend((int)strtol(argv[argc - 1], NULL, 10));
}
