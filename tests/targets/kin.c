/*
 * Obeys lines on its input and answers each with a number. Every process that it makes ends when
 * the input does.
 *   fork, daemon   a sleeping child; one that forks twice and leaves the session. Gives its PID.
 *   busy           a child that spins
 *   brief N        N children in turn that use 1 ms of CPU time each
 *   idle N, hot    N sleeping threads named idle-I; a thread named hot that spins, and its TID
 *   name TEXT      renames the process
 *   signals        from now on, also writes the number of each signal that it gets
 *   exit N
 */
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/targets/target.h"

static void answer(long number)
{
	dprintf(STDOUT_FILENO, "%ld\n", number);
}

static FRAME void await_end(void)
{
	poll(&(struct pollfd){ STDIN_FILENO, 0, 0 }, 1, -1);
	_exit(0);
}

static FRAME void busy_child(void)
{
	while (poll(&(struct pollfd){ STDIN_FILENO, 0, 0 }, 1, 0) == 0)
		burn(10000000);
	_exit(0);
}

static void run_child(void (*body)(void))
{
	if (fork())
		return;
	answer(getpid());
	body();
}

static void run_daemon(void)
{
	pid_t child = fork();

	if (child == 0) {
		setsid();
		run_child(await_end);
		_exit(0);
	}
	waitpid(child, NULL, 0);
}

static void run_brief_children(long count)
{
	for (long i = 0; i < count; i++) {
		pid_t child = fork();

		while (child == 0 && now_ns(CLOCK_PROCESS_CPUTIME_ID) < 1000000)
			burn(10000);
		if (child == 0)
			_exit(0);
		waitpid(child, NULL, 0);
	}
	answer(count);
}

static FRAME void *idle_worker(void *unused)
{
	for (;;)
		pause();
	return unused;
}

static void start_idle_threads(long count)
{
	for (long i = 0; i < count; i++) {
		pthread_t thread;
		char name[16];

		snprintf(name, sizeof(name), "idle-%d", (short)i);
		pthread_create(&thread, NULL, idle_worker, NULL);
		pthread_setname_np(thread, name);
	}
	answer(count);
}

static FRAME void hot_leaf(void)
{
	answer(gettid());
	burn_forever();
}

static FRAME void *hot_caller(void *unused)
{
	prctl(PR_SET_NAME, "hot");
	hot_leaf();
	return unused;
}

static void on_signal(int signal)
{
	char line[] = { (char)('0' + signal / 10), (char)('0' + signal % 10), '\n' };

	(void)!write(STDOUT_FILENO, line, sizeof(line));
}

static void report_signals(void)
{
	struct sigaction action = { .sa_handler = on_signal, .sa_flags = SA_RESTART };
	const int caught[] = { SIGHUP, SIGINT, SIGUSR1, SIGTERM, SIGRTMIN, SIGRTMAX };

	sigfillset(&action.sa_mask);
	for (size_t i = 0; i < sizeof(caught) / sizeof(*caught); i++)
		sigaction(caught[i], &action, NULL);
	answer(getpid());
}

static FRAME void obey(const char *verb, const char *rest)
{
	long number = strtol(rest, NULL, 10);
	pthread_t thread;

	if (strcmp(verb, "fork") == 0)
		run_child(await_end);
	else if (strcmp(verb, "busy") == 0)
		run_child(busy_child);
	else if (strcmp(verb, "daemon") == 0)
		run_daemon();
	else if (strcmp(verb, "brief") == 0)
		run_brief_children(number);
	else if (strcmp(verb, "idle") == 0)
		start_idle_threads(number);
	else if (strcmp(verb, "hot") == 0)
		pthread_create(&thread, NULL, hot_caller, NULL);
	else if (strcmp(verb, "name") == 0)
		answer(prctl(PR_SET_NAME, rest));
	else if (strcmp(verb, "signals") == 0)
		report_signals();
	else if (strcmp(verb, "exit") == 0)
		exit((int)number);
	else
		answer(getpid());
}

int main(void)
{
	char line[256];

	ready();
	while (fgets(line, sizeof(line), stdin)) {
		char *rest = line;

		line[strcspn(line, "\n")] = '\0';

		const char *verb = strsep(&rest, " ");

		obey(verb, rest ?: "");
	}
}
