#include "cli/launching/launch.h"

#include <errno.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/terminal.h"

static bool open_pair(int *near_out, int *far_out)
{
	int pair[2];

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair))
		return false;
	*near_out = pair[0];
	*far_out = pair[1];
	return true;
}

static bool fork_supervisor(struct launch *launch, char **words)
{
	AUTO_CLOSE int control = -1, gate = -1;

	if (!open_pair(&launch->control, &control) || !open_pair(&launch->gate, &gate))
		return false;
	launch->supervisor = fork();
	if (launch->supervisor == 0) {
		close(launch->control);
		close(launch->gate);
		supervisor_run(words, control, gate);
	}
	return launch->supervisor > 0;
}

struct launch *launch_create(char **words, struct error *err)
{
	struct launch *launch = xmalloc(sizeof(*launch));

	*launch = (struct launch){ .control = -1, .gate = -1, .status = EXIT_SAMPLER_FAILED };
	if (fork_supervisor(launch, words)) {
		errno = EAGAIN; /* The supervisor says nothing if its own fork fails. */
		if (read(launch->control, &launch->command, sizeof(launch->command)) > 0)
			return launch;
	}
	error_errno(err, "cannot start a process for %s", words[0]);
	launch_destroy(launch);
	return NULL;
}

void launch_destroy(struct launch *launch)
{
	if (!launch)
		return;
	cleanup_close(&launch->gate);
	cleanup_close(&launch->control);
	if (launch->supervisor > 0)
		waitpid(launch->supervisor, NULL, 0);
	free(launch);
}

bool launch_release(struct launch *launch, struct error *err)
{
	struct launch_failure failure;

	send(launch->gate, "", 1, MSG_NOSIGNAL);
	if (read(launch->gate, &failure, sizeof(failure)) != sizeof(failure)) {
		launch->is_running = true;
		return true;
	}
	launch->has_ended = true;
	launch->status = failure.status;
	*err = failure.error;
	return false;
}

void launch_pass_signal(struct launch *launch, int signal)
{
	send(launch->control, &signal, sizeof(signal), MSG_NOSIGNAL);
}

void launch_update(struct launch *launch)
{
	if (!launch->is_running)
		return;

	ssize_t size = recv(launch->control, &launch->status, sizeof(launch->status), MSG_DONTWAIT);

	if (size < 0 && errno == EAGAIN)
		return;
	if (size <= 0)
		say("the command's launcher was killed, so its exit status is unknown");
	launch->is_running = false;
	launch->has_ended = true;
}
