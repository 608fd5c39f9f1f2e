/* Each thread sleeps in another function of the C library. Its name is that function's. */
#include <linux/futex.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/select.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "tests/targets/target.h"

static pthread_mutex_t held = PTHREAD_MUTEX_INITIALIZER, lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
static sem_t semaphore;
static int pair[2], word;
static sigset_t none;

#define WAITS(X)                                                           \
	X(sleep, 3600)                                                     \
	X(read, pair[0], &word, 1)                                         \
	X(recv, pair[1], &word, 1, 0)                                      \
	X(poll, NULL, 0, -1)                                               \
	X(select, 0, NULL, NULL, NULL, NULL)                               \
	X(epoll_wait, epoll_create1(0), &(struct epoll_event){ 0 }, 1, -1) \
	X(sigsuspend, &none)                                               \
	X(sem_wait, &semaphore)                                            \
	X(pthread_mutex_lock, &held)                                       \
	X(pthread_cond_wait, &condition, &lock)                            \
	X(flock, fileno(fopen(".", "r")), LOCK_EX)                         \
	X(syscall, SYS_futex, &word, FUTEX_WAIT, 0, NULL)

#define DEFINE(function, ...)                           \
	static FRAME void in_##function(void)           \
	{                                               \
		prctl(PR_SET_NAME, #function);          \
		burn((long)function(__VA_ARGS__));      \
	}                                               \
	static FRAME void *run_##function(void *unused) \
	{                                               \
		in_##function();                        \
		return unused;                          \
	}
#define START(function, ...) pthread_create(&thread, NULL, run_##function, NULL);

WAITS(DEFINE)

int main(void)
{
	pthread_t thread;

	socketpair(AF_UNIX, SOCK_STREAM, 0, pair);
	sem_init(&semaphore, 0, 0);
	pthread_mutex_lock(&held);
	flock(fileno(fopen(".", "r")), LOCK_EX);
	WAITS(START)
	ready();
	return pthread_join(thread, NULL);
}
