/* scenes SCENE [ARGUMENT...]: threads in the situations that a recording meets. */
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/targets/target.h"

static pthread_t start(void *(*run)(void *), void *argument)
{
	pthread_attr_t attributes;
	pthread_t thread;

	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, 256 << 10);
	if (pthread_create(&thread, &attributes, run, argument))
		abort();
	return thread;
}

static FRAME void *spin(void *name)
{
	if (name)
		prctl(PR_SET_NAME, name);
	burn_forever();
	return NULL;
}

static FRAME void *rest(void *name)
{
	struct epoll_event event;
	static int epoll;

	if (name)
		prctl(PR_SET_NAME, name);
	if (!epoll)
		epoll = epoll_create1(0);
	epoll_wait(epoll, &event, 1, -1);
	_exit(99);
}

static FRAME void await_line(void)
{
	for (char byte = 0; byte != '\n';) {
		if (read(STDIN_FILENO, &byte, 1) != 1)
			exit(0);
	}
}

static FRAME void *blink(void *unused)
{
	burn(500000);
	return unused;
}

static void *churn(void *unused)
{
	for (;;)
		pthread_join(start(blink, NULL), NULL);
	return unused;
}

static FRAME void *wake_late(void *unused)
{
	await_line();
	return spin(unused);
}

static void scene_idle(char **words)
{
	(void)words;
	ready();
	await_line();
}

/* A spinner beside a sleeping main thread, which then exits with status 7, or aborts. */
static void scene_busy(char **words)
{
	start(spin, "spinner");
	ready();
	await_line();
	if (words[0])
		abort();
	exit(7);
}

static void scene_named(char **names)
{
	for (; *names; names++)
		start(rest, *names);
	scene_idle(NULL);
}

static FRAME void doze(int signal)
{
	(void)signal;
	for (;;)
		pause();
}

/* COUNT sleepers, and one more that spins once a line comes. SIGUSR1 moves a sleeper to doze(). */
static void scene_crowd(char **words)
{
	signal(SIGUSR1, doze);
	for (long count = strtol(words[0], NULL, 10); count; count--)
		start(rest, "sleeper");
	start(wake_late, NULL);
	ready();
	rest(NULL);
}

static void scene_late(char **words)
{
	scene_idle(words);
	start(spin, "late");
	await_line();
}

static void scene_churn(char **words)
{
	start(churn, NULL);
	scene_idle(words);
}

static void scene_orphan(char **words)
{
	start(spin, "spinner");
	scene_idle(words);
	pthread_exit(NULL);
}

static void *exec_again(void *words)
{
	burn(2000000);
	execv("/proc/self/exe", words);
	abort();
}

/* A thread that is not the leader calls exec, among spinners, until COUNT is used up. */
static void scene_execs(char **words)
{
	static char count[16], *again[] = { "scenes", "execs", count, "again", NULL };
	long left = strtol(words[0], NULL, 10);

	if (!words[1])
		scene_idle(words);
	if (!left)
		exit(7);
	snprintf(count, sizeof(count), "%ld", left - 1);
	start(spin, NULL);
	start(exec_again, again);
	spin(NULL);
}

static FRAME void await_child(void)
{
	// NOLINTNEXTLINE(clang-analyzer-unix.Vfork)
	if (vfork() == 0) {
		await_line(); // NOLINT(clang-analyzer-unix.Vfork)
		_exit(0);
	}
}

/* Spins until it is traced, then waits where no stop can reach it. */
static void scene_stubborn(char **words)
{
	(void)words;
	start(spin, "spinner");
	ready();
	while (!is_traced())
		;
	await_child();
	puts("free");
	fflush(stdout);
	await_line();
}

static void scene_undumpable(char **words)
{
	prctl(PR_SET_DUMPABLE, 0);
	scene_idle(words);
}

/* Traces the thread TID, as a debugger that lets it run would, until a line comes. */
static void scene_debugger(char **words)
{
	while (ptrace(PTRACE_SEIZE, (pid_t)strtol(words[0], NULL, 10), NULL, NULL))
		usleep(100);
	scene_idle(words);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*play)(char **words);
	} scenes[] = {
		{ "idle", scene_idle },		{ "busy", scene_busy },
		{ "named", scene_named },	{ "crowd", scene_crowd },
		{ "late", scene_late },		{ "churn", scene_churn },
		{ "orphan", scene_orphan },	{ "execs", scene_execs },
		{ "stubborn", scene_stubborn }, { "undumpable", scene_undumpable },
		{ "debugger", scene_debugger },
	};

	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
	for (size_t i = 0; argc > 1 && i < sizeof(scenes) / sizeof(*scenes); i++) {
		if (strcmp(argv[1], scenes[i].name) == 0) {
			scenes[i].play(argv + 2);
			return 0;
		}
	}
	return 2;
}
