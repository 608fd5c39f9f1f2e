/*
 * restart SCENE: stops a child in epoll_pwait at an exact point, treats it as the tracer would, and
 * prints the call that was seen, how the child's wait ended, and how many handlers had run.
 */
#include <err.h>
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include "attach/arch/cpu.h"
#include "base/proc.h"

enum when {
	NEVER,
	EARLIER,   /* The child has taken its EINTR, and waits again. */
	RETURNING, /* The child stops in the sigreturn of the handler. */
	INSTEAD,   /* The child stops for the signal. */
	PENDING,   /* In the stop, before the decision. */
	LATE,	   /* In the stop, after it. */
};

/* SIGUSR1 and SIGUSR2 have a handler, and SIGUSR2 is always blocked. */
static const struct scene {
	const char *name;
	enum when when;
	int signal;
	bool only_in_call; /* Elsewhere SIGUSR1 is blocked. */
	bool alternate_stack;
} scenes[] = {
	{ .name = "no-signal" },
	{ .name = "earlier", EARLIER, SIGUSR1 },
	{ .name = "returning", RETURNING, SIGUSR1 },
	{ .name = "returning-from-alternate-stack", RETURNING, SIGUSR1, .alternate_stack = true },
	{ .name = "caught", INSTEAD, SIGUSR1 },
	{ .name = "ignored", INSTEAD, SIGWINCH },
	{ .name = "pending", PENDING, SIGUSR1 },
	{ .name = "pending-only-in-call", PENDING, SIGUSR1, .only_in_call = true },
	{ .name = "pending-blocked", PENDING, SIGUSR2 },
	{ .name = "pending-ignored", PENDING, SIGWINCH },
	{ .name = "late-only-in-call", LATE, SIGUSR1, .only_in_call = true },
};

static const struct scene *scene;
static volatile sig_atomic_t handlers;
static int left_by_handler = -1;

/* On aarch64 the result stays in the register of a call's first argument. */
static int handle(int number)
{
	(void)number;
	handlers++;
	/* It is blocked until the handler returns, and then stops a traced thread. */
	if (scene->when == RETURNING)
		raise(SIGWINCH);
	return left_by_handler;
}

static sigset_t prepare_signals(void)
{
	static char stack[256 << 10];
	struct sigaction action = { .sa_handler = (sighandler_t)(void (*)(void))handle };
	sigset_t in_call, outside;

	if (scene->alternate_stack) {
		sigaltstack(&(stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) }, NULL);
		action.sa_flags = SA_ONSTACK;
	} else {
		left_by_handler = epoll_create1(0); /* Looks like a right argument. */
	}
	sigfillset(&action.sa_mask);
	sigaction(SIGUSR1, &action, NULL);
	sigaction(SIGUSR2, &action, NULL);
	sigemptyset(&in_call);
	sigaddset(&in_call, SIGUSR2);
	outside = in_call;
	if (scene->only_in_call)
		sigaddset(&outside, SIGUSR1);
	sigprocmask(SIG_SETMASK, &outside, NULL);
	return in_call;
}

static void run_child(int events)
{
	struct epoll_event event = { .events = EPOLLIN };
	sigset_t mask = prepare_signals();
	int poller = epoll_create1(0), result = 0;

	epoll_ctl(poller, EPOLL_CTL_ADD, events, &event);
	for (int rounds = 1 + (scene->when == EARLIER); rounds; rounds--)
		result = epoll_pwait(poller, &event, 1, -rounds, &mask);
	printf("%s %d\n", result == 1 ? "event" : strerrorname_np(errno), handlers);
	exit(0);
}

/* Until it waits, or has exited. Whatever wakes it has made it runnable before that returned. */
static void await_rest(pid_t child)
{
	for (;; usleep(500)) {
		AUTO_FREE char *call = proc_read(child, "syscall", NULL);
		const char *name = cpu_call_name(cpu_native_arch, strtol(call ?: "-1", NULL, 10));
		struct proc_stat stat;

		if (!proc_stat_read(child, &stat) || stat.state == 'Z' ||
		    (stat.state == 'S' && name && strcmp(name, "epoll_pwait") == 0))
			return;
	}
}

/* Returns the signal that it stopped for, or 0. */
static int await_stop(pid_t child)
{
	int status;

	if (waitpid(child, &status, 0) != child || !WIFSTOPPED(status))
		errx(1, "the child did not stop");
	return status >> 16 ? 0 : WSTOPSIG(status);
}

static int stop(pid_t child)
{
	if (ptrace(PTRACE_SEIZE, child, NULL, NULL) != 0)
		err(1, "seizing");
	if (scene->when == INSTEAD || scene->when == RETURNING)
		kill(child, scene->signal);
	else
		ptrace(PTRACE_INTERRUPT, child, NULL, NULL);
	if (scene->when == RETURNING)
		ptrace(PTRACE_CONT, child, NULL, (long)await_stop(child));
	return await_stop(child);
}

static void signal_if(enum when when, pid_t child)
{
	if (scene->when == when)
		kill(child, scene->signal);
}

static void disturb(pid_t child)
{
	struct snapshot snapshot = { 0 };
	struct call call;

	await_rest(child);
	signal_if(EARLIER, child);
	await_rest(child);

	int signal = stop(child);

	signal_if(PENDING, child);
	if (!cpu_read(child, &snapshot, &call))
		err(1, "reading the registers");
	if (snapshot.thread_pointer != (uintptr_t)__builtin_thread_pointer())
		errx(1, "the child's thread pointer is not its parent's");
	if (call.result == -EINTR && call_can_restart(&call))
		cpu_restart_call(child, &call, signal);
	signal_if(LATE, child);
	dprintf(STDOUT_FILENO, "%s ", call.name ?: "none");
	ptrace(PTRACE_DETACH, child, NULL, (long)signal);
	await_rest(child);
}

int main(int argc, char **argv)
{
	int events[2], status;

	for (size_t i = 0; argc == 2 && i < ARRAY_SIZE(scenes); i++) {
		if (strcmp(argv[1], scenes[i].name) == 0)
			scene = &scenes[i];
	}
	if (!scene || pipe(events) != 0)
		errx(2, "usage: restart SCENE");

	pid_t child = fork();

	if (child < 0)
		err(1, "fork");
	if (!child) {
		close(events[1]);
		run_child(events[0]);
	}
	disturb(child);
	close(events[1]);
	return waitpid(child, &status, 0) != child || status;
}
