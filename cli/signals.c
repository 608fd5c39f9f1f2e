#include "cli/signals.h"

#include <signal.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "base/alloc.h"

int signals_open(void)
{
	static const int taken[] = { SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGTSTP };
	/* SIGTTIN and SIGTTOU would stop sampler at a moment when it may hold a thread. */
	static const int only_blocked[] = { SIGCHLD, SIGPIPE, SIGXFSZ, SIGTTIN, SIGTTOU };
	struct sigaction hang_up;
	sigset_t set;

	sigemptyset(&set);
	for (size_t i = 0; i < ARRAY_SIZE(taken); i++)
		sigaddset(&set, taken[i]);
	if (sigaction(SIGHUP, NULL, &hang_up) == 0 && hang_up.sa_handler == SIG_IGN)
		sigdelset(&set, SIGHUP); /* nohup */

	int fd = signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);

	for (size_t i = 0; i < ARRAY_SIZE(only_blocked); i++)
		sigaddset(&set, only_blocked[i]);
	pthread_sigmask(SIG_BLOCK, &set, NULL);
	return fd;
}

int signals_take(int fd)
{
	struct signalfd_siginfo signal;

	return read(fd, &signal, sizeof(signal)) == sizeof(signal) ? (int)signal.ssi_signo : 0;
}
