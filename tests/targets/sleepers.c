/*
 * Each thread sleeps under a frame that needs the frame pointer, in a call that does not save it.
 * Its name is its case. Some first leave stale frames where their own will lie.
 */
#include <alloca.h>
#include <pthread.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "tests/targets/target.h"

#define KEEP(pointer) __asm__ volatile("" : : "r"(pointer) : "memory")

static volatile int room_bytes = 3000;

INLINE void doze(void)
{
	for (volatile int again = 1; again;)
		syscall(SYS_ppoll, NULL, 0, NULL, NULL, 0);
}

static FRAME void in_fixed(int should_sleep)
{
	char unset[3000];

	KEEP(unset);
	if (should_sleep)
		doze();
}

static FRAME void in_growing(int should_sleep)
{
	KEEP(alloca(should_sleep ? room_bytes : 1));
	if (should_sleep)
		doze();
}

static void (*volatile fixed_pointer)(int) = in_fixed;
static void (*volatile growing_pointer)(int) = in_growing;

/* Leaves direct and indirect calls of the sleeping functions on the stack. */
static FRAME void in_decoy(int depth)
{
	char padding[200];

	KEEP(padding);
	if (depth > 1) {
		in_decoy(depth - 1);
	} else if (depth) {
		in_growing(0);
		in_decoy(0);
	} else {
		growing_pointer(0);
		in_fixed(0);
	}
	burn(1);
}

static FRAME void in_prober(int should_sleep)
{
	in_decoy(3);
	KEEP(alloca(room_bytes));
	if (should_sleep)
		doze();
}

static FRAME void in_recursive(int depth)
{
	KEEP(alloca(room_bytes / 10));
	if (depth)
		in_recursive(depth - 1);
	else
		doze();
	burn(1);
}

static __attribute__((noinline, used)) void jump_on(int should_sleep)
{
	in_growing(should_sleep);
}

static FRAME void in_dispatch(int should_sleep)
{
	growing_pointer(should_sleep);
	burn(1);
}

static FRAME void in_sibling(int should_sleep)
{
	char padding[400];

	KEEP(padding);
	in_dispatch(should_sleep);
	burn(1);
}

static FRAME void in_case(long which)
{
	if (which <= 3)
		in_decoy(4);
	if (which == 0)
		in_fixed(1);
	else if (which == 1)
		fixed_pointer(1);
	else if (which == 2)
		in_growing(1);
	else if (which == 3)
		jump_on(1);
	else if (which == 4)
		in_prober(1);
	else if (which == 5)
		in_recursive(3);
	/* An event loop: one call site, first for a handler that leaves frames behind. */
	for (volatile int round = 0; round < 2; round++) {
		void (*volatile handler)(int) = round ? in_growing : in_sibling;

		handler(round);
	}
}

static const char *const names[] = { "fixed",  "fixed-pointer", "growing",  "tail-call",
				     "prober", "recursive",	"ambiguous" };

static FRAME void *in_thread(void *which)
{
	prctl(PR_SET_NAME, names[(long)which]);
	in_case((long)which);
	return NULL;
}

int main(void)
{
	pthread_t thread;

	for (size_t i = 0; i < sizeof(names) / sizeof(*names); i++)
		pthread_create(&thread, NULL, in_thread, (void *)i);
	ready();
	KEEP(alloca(room_bytes));
	doze();
}
