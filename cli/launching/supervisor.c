#include "cli/launching/supervisor.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/proc.h"
#include "cli/launching/users.h"

/* What the supervisor changes for itself, and the command must not notice. */
struct inheritance {
	sigset_t mask;
	struct sigaction on_child;
};

static _Noreturn void become_command(char **words, int gate, const struct inheritance *inheritance)
{
	struct launch_failure failure = { .status = EXIT_SAMPLER_FAILED };
	char go;

	if (read(gate, &go, 1) != 1)
		_exit(failure.status);
	if (user_leave_sudo(&failure.error)) {
		sigaction(SIGCHLD, &inheritance->on_child, NULL);
		sigprocmask(SIG_SETMASK, &inheritance->mask, NULL);
		execvp(words[0], words);
		failure.status = errno == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
		error_errno(&failure.error, "cannot run %s", words[0]);
	}
	send(gate, &failure, sizeof(failure), MSG_NOSIGNAL);
	_exit(failure.status);
}

/* A pipe must not stay open because the supervisor holds it. */
static void close_all_but(int kept)
{
	int directory = open("/proc/self/fd", O_RDONLY | O_DIRECTORY);
	pid_list fds = { 0 };

	proc_list_ids(directory, &fds);
	vec_push(&fds, STDIN_FILENO); /* The listing has only positive numbers. */
	vec_each(fd, &fds) {
		if (*fd != kept)
			close(*fd);
	}
	vec_deinit(&fds);
}

static bool take_pending(int signal)
{
	sigset_t one;

	sigemptyset(&one);
	sigaddset(&one, signal);
	return sigtimedwait(&one, NULL, &(struct timespec){ 0 }) == signal;
}

/*
 * The supervisor shares sampler's process group. If it has had the signal too, that came from the
 * terminal or went to the whole group, and the command needs no second one.
 */
static void pass_on(pid_t command, int signal)
{
	bool went_to_group = take_pending(signal);

	if (command && !(went_to_group && getpgid(command) == getpgrp()))
		kill(command, signal);
}

static void tell(int control, int number)
{
	send(control, &number, sizeof(number), MSG_NOSIGNAL);
}

static void reap(pid_t *command, int control)
{
	int status;

	take_pending(SIGCHLD);
	for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG | __WALL)) > 0;) {
		if (pid != *command)
			continue;
		tell(control,
		     WIFSIGNALED(status) ? EXIT_SIGNALLED + WTERMSIG(status) : WEXITSTATUS(status));
		*command = 0;
	}
}

static void serve(pid_t command, int control)
{
	sigset_t deaths;
	int signal;

	sigemptyset(&deaths);
	sigaddset(&deaths, SIGCHLD);

	struct pollfd events[] = { { control, POLLIN, 0 },
				   { signalfd(-1, &deaths, 0), POLLIN, 0 } };

	tell(control, command);
	for (;;) {
		poll(events, ARRAY_SIZE(events), -1);
		reap(&command, control);
		if (!events[0].revents)
			continue;
		if (read(control, &signal, sizeof(signal)) != sizeof(signal))
			return;
		pass_on(command, signal);
	}
}

void supervisor_run(char **words, int control, int gate)
{
	struct inheritance inheritance;
	sigset_t all;

	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, &inheritance.mask);
	sigaction(SIGCHLD, &(struct sigaction){ .sa_handler = SIG_DFL }, &inheritance.on_child);
	prctl(PR_SET_CHILD_SUBREAPER, 1);
	/* Under sampler's name it would get signals meant for sampler alone, and pass none on. */
	prctl(PR_SET_NAME, "launcher");

	pid_t command = fork();

	if (command == 0)
		become_command(words, gate, &inheritance);
	close_all_but(control);
	if (command > 0)
		serve(command, control);
	_exit(0);
}
