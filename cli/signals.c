#include "cli/signals.h"

#include <pthread.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "base/alloc.h"

static void add_all(sigset_t *set, const int *signals, size_t count)
{
	for (size_t i = 0; i < count; i++)
		sigaddset(set, signals[i]);
}

static sigset_t taken_signals(bool has_command)
{
	static const int taken[] = { SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGTSTP, SIGWINCH, SIGUSR1 };
	static const int for_command[] = { SIGHUP, SIGUSR2, SIGALRM, SIGABRT,
					   SIGPWR, SIGCONT, SIGTTIN, SIGTTOU };
	struct sigaction hang_up;
	sigset_t set;

	sigemptyset(&set);
	add_all(&set, taken, ARRAY_SIZE(taken));
	if (sigaction(SIGHUP, NULL, &hang_up) == 0 && hang_up.sa_handler == SIG_IGN)
		sigdelset(&set, SIGHUP); /* nohup */
	if (has_command) {
		add_all(&set, for_command, ARRAY_SIZE(for_command));
		for (int signal = SIGRTMIN; signal <= SIGRTMAX; signal++)
			sigaddset(&set, signal);
	}
	return set;
}

int signals_open(bool has_command)
{
	/* SIGTTIN and SIGTTOU would stop sampler at a moment when it may hold a thread. */
	static const int only_blocked[] = { SIGCHLD, SIGPIPE, SIGXFSZ, SIGTTIN, SIGTTOU };
	sigset_t set = taken_signals(has_command);
	int fd = signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);

	add_all(&set, only_blocked, ARRAY_SIZE(only_blocked));
	pthread_sigmask(SIG_BLOCK, &set, NULL);
	return fd;
}

struct bell {
	sigset_t signals;
	pthread_t taker;
	int fd;
};

/* It lasts as long as the program. A signal that it hands on waits for its taker alone. */
static void *ring_at_signals(void *argument)
{
	const struct bell *bell = argument;

	for (int signal; sigwait(&bell->signals, &signal) == 0;) {
		pthread_kill(bell->taker, signal);
		eventfd_write(bell->fd, 1);
	}
	return NULL;
}

int signals_open_bell(bool has_command)
{
	struct bell bell = { taken_signals(has_command), pthread_self(),
			     eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK) };
	pthread_t thread;

	if (bell.fd >= 0 &&
	    pthread_create(&thread, NULL, ring_at_signals, xmemdup(&bell, sizeof(bell))))
		cleanup_close(&bell.fd);
	return bell.fd;
}

void signals_release(void)
{
	sigset_t none;

	sigemptyset(&none);
	pthread_sigmask(SIG_SETMASK, &none, NULL);
}

int signals_take(int fd)
{
	struct signalfd_siginfo signal;

	return read(fd, &signal, sizeof(signal)) == sizeof(signal) ? (int)signal.ssi_signo : 0;
}

bool signals_ends(int signal)
{
	return signal == SIGINT || signal == SIGTERM || signal == SIGHUP || signal == SIGQUIT;
}

/* A shell takes a job for stopped only if sampler stops along with its command. */
bool signals_suspends(int signal)
{
	return signal == SIGTSTP || signal == SIGTTIN || signal == SIGTTOU;
}

int signals_open_ending(void)
{
	sigset_t set;

	sigemptyset(&set);
	for (int signal = 1; signal < SIGRTMIN; signal++) {
		if (signals_ends(signal))
			sigaddset(&set, signal);
	}
	return signalfd(-1, &set, SFD_CLOEXEC);
}
