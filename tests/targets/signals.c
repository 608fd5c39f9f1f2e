/*
 * Spins while it takes queued signals, whose values must count up from 0. A line asks how many
 * came and how many were wrong. SIGRTMIN+1 is answered at once with its value.
 */
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "tests/targets/target.h"

static _Atomic int received, wrong;

static void count(int signal, siginfo_t *info, void *context)
{
	(void)signal;
	(void)context;
	wrong += info->si_code != SI_QUEUE || info->si_value.sival_int != received;
	received++;
}

static void answer(int signal, siginfo_t *info, void *context)
{
	int value = info->si_code == SI_QUEUE ? info->si_value.sival_int : 0;
	char line[] = { (char)('0' + value / 10), (char)('0' + value % 10), '\n' };

	(void)signal;
	(void)context;
	if (write(STDOUT_FILENO, line, sizeof(line)) < 0)
		abort();
}

static void *report(void *unused)
{
	while (getchar() != EOF) {
		printf("%d %d\n", received, wrong);
		fflush(stdout);
	}
	return unused;
}

/* With a PID and a count, it is the sender instead. */
static int send_all(pid_t pid, int total)
{
	for (int value = 0; value < total; burn(20000)) {
		if (sigqueue(pid, SIGRTMIN, (union sigval){ .sival_int = value }) == 0)
			value++;
	}
	return 0;
}

int main(int argc, char **argv)
{
	pthread_t thread;
	sigset_t all;

	if (argc == 3)
		return send_all((pid_t)strtol(argv[1], NULL, 10), (int)strtol(argv[2], NULL, 10));
	sigaction(SIGRTMIN, &(struct sigaction){ .sa_sigaction = count, .sa_flags = SA_SIGINFO },
		  NULL);
	sigaction(SIGRTMIN + 1,
		  &(struct sigaction){ .sa_sigaction = answer, .sa_flags = SA_SIGINFO }, NULL);
	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, NULL);
	pthread_create(&thread, NULL, report, NULL);
	pthread_sigmask(SIG_UNBLOCK, &all, NULL);
	ready();
	burn_forever();
}
