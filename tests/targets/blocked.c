/*
 * blocked CALL MODE: waits in a call that a stop would end with EINTR, and says how that went.
 *   long    one wait of an hour
 *   traced  spins until it is traced, then one wait of 300 ms
 *   often   short waits between short bursts, until SIGUSR1
 */
#include <errno.h>
#include <linux/aio_abi.h>
#include <linux/io_uring.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <sys/sem.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "tests/targets/target.h"

static int handle;
static aio_context_t aio;

/* Each of these returns whether the wait ended in its timeout. */

static FRAME bool wait_epoll(struct timespec time)
{
	struct epoll_event event;

	return epoll_wait(handle, &event, 1, (int)(time.tv_sec * 1000 + time.tv_nsec / 1000000)) ==
	       0;
}

static FRAME bool wait_sigtimedwait(struct timespec time)
{
	sigset_t none;

	sigemptyset(&none);
	return sigtimedwait(&none, NULL, &time) < 0 && errno == EAGAIN;
}

static FRAME bool wait_semtimedop(struct timespec time)
{
	return semtimedop(handle, &(struct sembuf){ .sem_op = -1 }, 1, &time) < 0 &&
	       errno == EAGAIN;
}

static FRAME bool wait_io_getevents(struct timespec time)
{
	struct io_event event;

	return syscall(SYS_io_getevents, aio, 1L, 1L, &event, &time) == 0;
}

static FRAME bool wait_io_uring(struct timespec time)
{
	struct io_uring_getevents_arg argument = { .ts = (unsigned long)&time };

	return syscall(SYS_io_uring_enter, handle, 0, 1,
		       IORING_ENTER_GETEVENTS | IORING_ENTER_EXT_ARG, &argument,
		       sizeof(argument)) < 0 &&
	       errno == ETIME;
}

static FRAME bool wait_recv(struct timespec time)
{
	struct timeval timeout = { time.tv_sec, time.tv_nsec / 1000 };
	char byte;

	setsockopt(handle, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof(timeout));
	return recv(handle, &byte, 1, 0) < 0 && errno == EAGAIN;
}

static bool (*prepare(const char *call))(struct timespec)
{
	int pair[2];

	if (strcmp(call, "epoll") == 0) {
		handle = epoll_create1(0);
		return wait_epoll;
	}
	if (strcmp(call, "semtimedop") == 0) {
		unshare(CLONE_NEWIPC); /* So that the semaphore goes even if this is killed. */
		handle = semget(IPC_PRIVATE, 1, 0600);
		return wait_semtimedop;
	}
	if (strcmp(call, "io_getevents") == 0) {
		handle = (int)syscall(SYS_io_setup, 1, &aio);
		return wait_io_getevents;
	}
	if (strcmp(call, "io_uring") == 0) {
		handle = (int)syscall(SYS_io_uring_setup, 1, &(struct io_uring_params){ 0 });
		return wait_io_uring;
	}
	if (strcmp(call, "recv") == 0) {
		handle = socketpair(AF_UNIX, SOCK_STREAM, 0, pair) ? -1 : pair[0];
		return wait_recv;
	}
	return wait_sigtimedwait;
}

static long times_slept(void)
{
	struct rusage usage;

	getrusage(RUSAGE_THREAD, &usage);
	return usage.ru_nvcsw;
}

/* A call that was woken and restarted has slept more than once. */
static FRAME void wait_once(bool (*wait)(struct timespec))
{
	const long timeout_ns = 300000000, kernel_tick_ns = 10000000;
	long long start_ns = now_ns(CLOCK_MONOTONIC);
	long slept = times_slept();
	bool timed_out = wait((struct timespec){ .tv_nsec = timeout_ns });
	bool early = now_ns(CLOCK_MONOTONIC) - start_ns < timeout_ns - kernel_tick_ns;

	slept = times_slept() - slept;
	printf("%s %s\n",
	       !timed_out ? strerror(errno)
	       : early	  ? "early"
			  : "timeout",
	       slept > 1 ? "woken" : "undisturbed");
}

static FRAME void wait_often(bool (*wait)(struct timespec))
{
	long failures = 0;
	sigset_t pending;

	do {
		burn(rand() % 400000);
		failures += !wait((struct timespec){ .tv_nsec = 1000000 });
	} while (sigpending(&pending) == 0 && !sigismember(&pending, SIGUSR1));
	printf("%ld failures\n", failures);
}

int main(int argc, char **argv)
{
	bool (*wait)(struct timespec) = prepare(argv[1]);
	sigset_t user;

	sigemptyset(&user);
	sigaddset(&user, SIGUSR1);
	sigprocmask(SIG_BLOCK, &user, NULL);
	setlinebuf(stdout);
	ready();
	puts(handle < 0 || argc < 3 ? "unavailable" : "available");
	if (getchar() == EOF)
		return 1;
	puts("waiting");
	if (strcmp(argv[2], "long") == 0)
		return wait((struct timespec){ .tv_sec = 3600 });
	while (strcmp(argv[2], "traced") == 0 && !is_traced())
		;
	(strcmp(argv[2], "often") == 0 ? wait_often : wait_once)(wait);
	if (wait == wait_semtimedop)
		semctl(handle, 0, IPC_RMID);
	return getchar() == EOF;
}
