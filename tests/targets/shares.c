/*
 * shares WORKLOAD: uses CPU in `first` and `second`, and times both on the threads' own clocks.
 * A line starts the work. The next one stops it, and is answered with the two times in ns.
 */
#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tests/targets/target.h"

static _Atomic long long first_ns, second_ns;
static _Atomic bool stopping;

INLINE void work(long long wanted_ns, _Atomic long long *total_ns)
{
	long long start_ns = now_ns(CLOCK_THREAD_CPUTIME_ID), used_ns;

	do
		burn(10000);
	while ((used_ns = now_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns) < wanted_ns);
	*total_ns += used_ns;
}

static FRAME void first(long long ns)
{
	work(ns, &first_ns);
}

static FRAME void second(long long ns)
{
	work(ns, &second_ns);
}

/* Short bursts between sleeps, then a long one. */
static void *bursts(void *unused)
{
	while (!stopping) {
		for (int i = 0; i < 18; i++) {
			first(300000);
			usleep(700);
		}
		second(13000000);
	}
	return unused;
}

static void *live_briefly(void *which)
{
	which ? first(1000000) : second(3000000);
	return NULL;
}

static void *brief(void *unused)
{
	pthread_t thread;

	for (long i = 0; !stopping; i++) {
		pthread_create(&thread, NULL, live_briefly, (void *)(i & 1));
		pthread_join(thread, NULL);
	}
	return unused;
}

/* In step with an unjittered clock of 99 Hz, or of any multiple. */
static void *periodic(void *unused)
{
	const long long period_ns = 1000000000 / 99;

	while (!stopping) {
		long long next_ns = (now_ns(CLOCK_MONOTONIC) / period_ns + 1) * period_ns;
		struct timespec next = { next_ns / 1000000000, next_ns % 1000000000 };

		clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &next, NULL);
		first(2000000);
		second(5000000);
	}
	return unused;
}

static void *doze(void *unused)
{
	while (!stopping) {
		first(50000);
		usleep(1000);
	}
	return unused;
}

static void *spin(void *unused)
{
	while (!stopping)
		second(1000000);
	return unused;
}

int main(int argc, char **argv)
{
	const char *workload = argv[argc - 1];
	void *(*run)(void *) = strcmp(workload, "bursts") == 0	   ? bursts
			       : strcmp(workload, "brief") == 0	   ? brief
			       : strcmp(workload, "periodic") == 0 ? periodic
								   : spin;
	pthread_t threads[11];
	int count = run == spin ? 11 : 1; /* "pool": one spinner and ten that mostly sleep. */

	ready();
	getchar();
	for (int i = 0; i < count; i++)
		pthread_create(&threads[i], NULL, i ? doze : run, NULL);
	getchar();
	stopping = true;
	for (int i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
	printf("%lld %lld\n", first_ns, second_ns);
	fflush(stdout);
	return getchar() == EOF;
}
