/*
 * Preloaded into sampler, this makes rare things happen every time. FAULT is one of:
 *   no-schedstat    the kernel has no such file
 *   yama-N          Yama is at level N
 *   late-seize      sampler loses its CPU after seizing a thread, until that is asleep
 *   late-interrupt  the thread falls asleep in the instant before it is interrupted
 *   signal          the thread gets SIGRTMIN+1 in that instant
 *   signal-kill     the same, and sampler is killed while it holds the signal
 *   blocks-first    the main thread enters an uninterruptible wait in that instant
 *   refuse          no thread may be seized
 *   slow-stop       each stop lasts 3 ms
 */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <unistd.h>

static bool fault_is(const char *prefix)
{
	const char *fault = getenv("FAULT");

	return fault && strncmp(fault, prefix, strlen(prefix)) == 0;
}

static int file_holding(const char *text)
{
	int fd = memfd_create("fault", MFD_CLOEXEC);

	return pwrite(fd, text, strlen(text), 0) < 0 ? -1 : fd;
}

int openat(int directory, const char *path, int flags, ...)
{
	va_list args;

	va_start(args, flags);
	int mode = va_arg(args, int);
	va_end(args);

	if (fault_is("no-schedstat") && strstr(path, "/schedstat")) {
		errno = ENOENT;
		return -1;
	}
	if (fault_is("yama-") && strstr(path, "/yama/ptrace_scope"))
		return file_holding(getenv("FAULT") + strlen("yama-"));
	return (int)syscall(SYS_openat, directory, path, flags, mode);
}

static void await_state(pid_t tid, char wanted)
{
	char path[64], state = 0;

	snprintf(path, sizeof(path), "/proc/%d/stat", tid);
	for (FILE *file; state != wanted && (file = fopen(path, "r")); usleep(200)) {
		if (fscanf(file, "%*d (%*[^)]) %c", &state) != 1)
			state = wanted;
		fclose(file);
	}
}

long ptrace(enum __ptrace_request request, ...)
{
	va_list args;

	va_start(args, request);
	pid_t tid = va_arg(args, pid_t);
	void *address = va_arg(args, void *);
	void *data = va_arg(args, void *);
	va_end(args);

	if (request == PTRACE_INTERRUPT && fault_is("late-interrupt"))
		await_state(tid, 'S');
	if (request == PTRACE_INTERRUPT && fault_is("blocks-first") && getpgid(tid) == tid)
		await_state(tid, 'D');
	if (request == PTRACE_SEIZE && fault_is("refuse") && getpgid(tid) >= 0) {
		errno = EPERM;
		return -1;
	}
	if (request == PTRACE_INTERRUPT && fault_is("signal")) {
		sigqueue(tid, SIGRTMIN + 1, (union sigval){ .sival_int = 77 });
		await_state(tid, 't');
	}
	if (request == PTRACE_DETACH && fault_is("signal-kill"))
		kill(getpid(), SIGKILL);
	if (request == PTRACE_DETACH && fault_is("slow-stop"))
		usleep(3000);

	long result = syscall(SYS_ptrace, request, tid, address, data);

	if (request == PTRACE_SEIZE && result == 0 && fault_is("late-seize")) {
		await_state(tid, 'S');
		usleep(20000);
	}
	return result;
}
