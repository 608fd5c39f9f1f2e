/* shapes SHAPE: spins on a stack of an unusual shape. Tests look at the functions named in_*. */
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <unistd.h>
#ifdef __GLIBC__
#include <ucontext.h>
#endif

#include "tests/targets/target.h"

#define SIGNAL_STACK_BYTES (256 << 10)

static void announce(void)
{
	if (write(STDOUT_FILENO, "ready\n", 6) < 0)
		_exit(1);
}

static FRAME void in_leaf(void)
{
	announce();
	burn_forever();
}

static FRAME void in_middle(void)
{
	in_leaf();
	burn(1);
}

static FRAME void in_plain(void)
{
	in_middle();
	burn(1);
}

static FRAME void in_handler(int number)
{
	if (number == SIGUSR1)
		raise(SIGUSR2);
	else
		in_leaf();
	burn(1);
}

static void handle(int number, int flags)
{
	sigaction(number, &(struct sigaction){ .sa_handler = in_handler, .sa_flags = flags }, NULL);
}

/* The signal comes at any instruction, where only the signal frame has the registers. */
static FRAME void in_interrupted(void)
{
	burn_forever();
}

static FRAME void in_timed(int flags)
{
	handle(SIGVTALRM, flags);
	setitimer(ITIMER_VIRTUAL, &(struct itimerval){ .it_value.tv_usec = 20000 }, NULL);
	in_interrupted();
	burn(1);
}

static void use_signal_stack(void *stack)
{
	sigaltstack(&(stack_t){ .ss_sp = stack, .ss_size = SIGNAL_STACK_BYTES }, NULL);
}

static void with_signal(void)
{
	in_timed(0);
}

static void with_signal_stack(void)
{
	use_signal_stack(malloc(SIGNAL_STACK_BYTES));
	in_timed(SA_ONSTACK | SA_SIGINFO);
}

static void with_signal_stack_in_frame(void)
{
	char stack[SIGNAL_STACK_BYTES];

	use_signal_stack(stack);
	in_timed(SA_ONSTACK | SA_SIGINFO);
}

static FRAME void in_nested(void)
{
	use_signal_stack(malloc(SIGNAL_STACK_BYTES));
	handle(SIGUSR1, SA_ONSTACK | SA_SIGINFO);
	handle(SIGUSR2, SA_ONSTACK | SA_SIGINFO);
	raise(SIGUSR1);
	burn(1);
}

static FRAME void in_realigned(int size)
{
	_Alignas(256) volatile char aligned[64];
	volatile char sized[size]; /* NOLINT */

	aligned[0] = sized[0] = 1;
	in_leaf();
	burn(aligned[0] + sized[0]);
}

static void with_realigned(void)
{
	in_realigned(getpid() % 64 + 1);
}

static FRAME void in_large(int megabytes)
{
	volatile char block[1 << 20];

	block[0] = 1;
	if (megabytes > 1)
		in_large(megabytes - 1);
	else
		in_leaf();
	burn(block[0]);
}

static void *run_large(void *megabytes)
{
	in_large((int)(long)megabytes);
	return NULL;
}

static void run_thread(void *(*start)(void *), void *argument, size_t stack_bytes)
{
	pthread_attr_t attributes;
	pthread_t thread;

	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, stack_bytes);
	pthread_create(&thread, &attributes, start, argument);
	pthread_join(thread, NULL);
}

static void with_12_megabytes(void)
{
	run_thread(run_large, (void *)12, 16 << 20);
}

static void with_40_megabytes(void)
{
	run_thread(run_large, (void *)40, 48 << 20);
}

static void *run_plain(void *unused)
{
	in_plain();
	return unused;
}

static void with_thread(void)
{
	run_thread(run_plain, NULL, 1 << 20);
}

static void with_late_thread(void)
{
	announce();
	getchar();
	with_thread();
}

static void *do_nothing(void *unused)
{
	return unused;
}

static void with_brief_threads(void)
{
	for (announce();;)
		run_thread(do_nothing, NULL, 1 << 20);
}

static FRAME void in_clock(void)
{
	for (announce();;)
		now_ns(CLOCK_MONOTONIC);
}

/* Much of its time is in the PLT. */
static FRAME void in_library(void)
{
	static char text[2];

	for (announce();;) {
		__asm__ volatile("" : : "r"(strlen(text)), "r"(text) : "memory");
	}
}

static FRAME int in_compare(const void *a, const void *b)
{
	in_leaf();
	return a != b;
}

static FRAME void in_sort(void)
{
	int numbers[] = { 3, 1, 2 };

	qsort(numbers, 3, sizeof(*numbers), in_compare);
	burn(1);
}

#ifdef __GLIBC__
static FRAME void in_coroutine(void)
{
	in_middle();
	burn(1);
}

/* Its stack is at the bottom of a large block. */
static void with_coroutine(void)
{
	static ucontext_t context;

	getcontext(&context);
	context.uc_stack = (stack_t){ .ss_sp = calloc(64, 1 << 20), .ss_size = 64 << 10 };
	makecontext(&context, in_coroutine, 0);
	setcontext(&context);
}
#endif

static const struct {
	const char *name;
	void (*run)(void);
} shapes[] = {
	{ "plain", in_plain },
	{ "signal", with_signal },
	{ "signal-stack", with_signal_stack },
	{ "signal-stack-in-frame", with_signal_stack_in_frame },
	{ "nested-signals", in_nested },
	{ "realigned", with_realigned },
	{ "12-megabytes", with_12_megabytes },
	{ "40-megabytes", with_40_megabytes },
	{ "thread", with_thread },
	{ "late-thread", with_late_thread },
	{ "brief-threads", with_brief_threads },
	{ "clock", in_clock },
	{ "library", in_library },
	{ "sort", in_sort },
#ifdef __GLIBC__
	{ "coroutine", with_coroutine },
#endif
};

int main(int argc, char **argv)
{
	for (size_t i = 0; argc > 1 && i < sizeof(shapes) / sizeof(*shapes); i++) {
		if (strcmp(argv[1], shapes[i].name) == 0)
			shapes[i].run();
	}
	return 1;
}
