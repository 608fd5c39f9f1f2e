/*
 * host COMMAND...: loads libraries built from plugin.c, and changes in other ways.
 *   run LIBRARY    spins in it for good
 *   load LIBRARY   loads it and goes on
 *   twice LIBRARY  loads it, and spins in a second copy
 *   swap A B N     spins N rounds in each by turns, unloading it afterwards
 *   exec PROGRAM   spins until a line comes, and then runs that with the rest of the commands
 *   wait           waits for a line
 *   chroot DIR
 *   orphan         leaves the rest to a thread, and ends the main one
 */
#include <dlfcn.h>
#include <poll.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tests/targets/target.h"

#ifndef NAME
#define NAME in_host
#endif

static void *checked(void *library)
{
	if (!library) {
		puts(dlerror());
		exit(1);
	}
	return library;
}

INLINE void call(void *library, long rounds)
{
	((void (*)(long))checked(dlsym(checked(library), "enter")))(rounds);
	burn(1);
}

static FRAME void in_run(void *library)
{
	call(library, 0);
}

static FRAME void in_calls_first(void *library, long rounds)
{
	call(library, rounds);
}

static FRAME void in_calls_other(void *library, long rounds)
{
	call(library, rounds);
}

static void swap(char **arguments)
{
	ready();
	for (unsigned turn = 0;; turn ^= 1) {
		void *library = dlopen(arguments[turn], RTLD_NOW);

		(turn ? in_calls_other : in_calls_first)(library, strtol(arguments[2], NULL, 10));
		dlclose(library);
	}
}

static FRAME void NAME(void)
{
	char line;

	ready();
	while (!poll(&(struct pollfd){ STDIN_FILENO, POLLIN, 0 }, 1, 0))
		burn(100000);
	if (read(STDIN_FILENO, &line, 1) != 1)
		exit(1);
}

static void *obey(void *commands)
{
	pthread_t thread;

	for (char **word = commands; *word; word++) {
		if (strcmp(*word, "run") == 0) {
			in_run(dlopen(*++word, RTLD_NOW));
		} else if (strcmp(*word, "load") == 0) {
			checked(dlopen(*++word, RTLD_NOW));
		} else if (strcmp(*word, "twice") == 0) {
			checked(dlopen(*++word, RTLD_NOW));
			in_run(dlmopen(LM_ID_NEWLM, *word, RTLD_NOW));
		} else if (strcmp(*word, "swap") == 0) {
			swap(word + 1);
		} else if (strcmp(*word, "exec") == 0) {
			NAME();
			execv(word[1], word + 1);
		} else if (strcmp(*word, "wait") == 0) {
			ready();
			getchar();
		} else if (strcmp(*word, "orphan") == 0) {
			pthread_create(&thread, NULL, obey, word + 1);
			pthread_exit(NULL);
		} else if (strcmp(*word, "chroot") != 0 || chroot(*++word) != 0) {
			break;
		}
	}
	exit(1);
}

int main(__attribute__((unused)) int argc, char **argv)
{
	obey(argv + 1);
}
