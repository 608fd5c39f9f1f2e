/* The C half of cgo.go. */
#include <pthread.h>
#include <unistd.h>

#define FRAME __attribute__((noinline, optimize("no-optimize-sibling-calls")))

void callback(int depth);
void in_spin(void);
void in_sleep(void);
void in_outer(int depth);
void in_start_thread(void);

FRAME void in_spin(void)
{
	for (;;)
		__asm__ volatile("");
}

FRAME void in_sleep(void)
{
	for (;;)
		pause();
}

FRAME void in_outer(int depth)
{
	callback(depth);
}

static FRAME void *in_thread(void *argument)
{
	in_outer(0);
	return argument;
}

void in_start_thread(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, in_thread, NULL);
}

/* It hides its return address and its frame pointer. */
__asm__(".text\n.globl in_without_cfi\n.type in_without_cfi, %function\nin_without_cfi:\n"
#ifdef __x86_64__
	"xor %ebp, %ebp\nmovq $1, (%rsp)\n1: jmp 1b\n"
#else
	"mov x29, #1\nmov x30, #1\n1: b 1b\n"
#endif
	".size in_without_cfi, . - in_without_cfi");
