/*
 * exposed MODE: runs the risk of one of the effects that a stop can have. A line is answered with
 * how often it has been exposed, and how often it was hit.
 *   ignored  a busy main thread, and ignored signals, while another thread waits in epoll
 *   queued   signals itself and waits in epoll by turns; a lost signal or an EINTR is a hit
 */
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "tests/targets/target.h"

static _Atomic long exposures, hits, handled;

static void *wait_in_epoll(void *unused)
{
	struct epoll_event event;

	for (int epoll = epoll_create1(0);;)
		hits += epoll_wait(epoll, &event, 1, -1) < 0 && errno == EINTR;
	return unused;
}

static void *send_ignored(void *unused)
{
	sigset_t all;

	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, NULL);
	for (;; exposures++) {
		kill(getpid(), SIGCHLD);
		usleep(100);
	}
	return unused;
}

static void *answer(void *unused)
{
	sigset_t all;

	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, NULL);
	while (getchar() != EOF) {
		printf("%ld %ld\n", exposures, hits);
		fflush(stdout);
	}
	return unused;
}

static void handle(int signal)
{
	(void)signal;
	handled++;
}

int main(int argc, char **argv)
{
	struct epoll_event event;
	pthread_t thread;

	pthread_create(&thread, NULL, answer, NULL);
	ready();
	if (strcmp(argv[argc - 1], "ignored") == 0) {
		pthread_create(&thread, NULL, wait_in_epoll, NULL);
		pthread_create(&thread, NULL, send_ignored, NULL);
		burn_forever();
	}
	signal(SIGRTMIN, handle);
	for (int epoll = epoll_create1(0);; exposures++) {
		burn(100000);
		raise(SIGRTMIN);
		hits += handled != exposures + 1 || epoll_wait(epoll, &event, 1, 1) < 0;
		handled = exposures + 1;
	}
}
