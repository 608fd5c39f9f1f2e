/*
 * bare_aarch64 LETTER: stays in a frame of one kind. It has no C library and its own signal
 * trampoline, so a snapshot of it holds nothing but this file. It is built with -nostdlib.
 */
#ifdef __aarch64__

#include <asm/signal.h>
#include <asm/unistd.h>

#define FRAME __attribute__((noipa, used, optimize("no-optimize-sibling-calls")))
#define INLINE static inline __attribute__((always_inline))

void in_prologue(void), in_trampoline(void);

__asm__(".globl _start, in_prologue, in_trampoline\n"
	".type _start, %function\n"
	"_start:\n"
	"	.cfi_startproc\n"
	"	.cfi_undefined x30\n"
	"	ldr x0, [sp, #16]\n"
	"	bl in_main\n"
	"	brk #0\n"
	"	.cfi_endproc\n"
	".size _start, . - _start\n"

	/* The return address is signed, and not yet saved. */
	".type in_prologue, %function\n"
	"in_prologue:\n"
	"	.cfi_startproc\n"
	"	hint #25\n"
	"	.cfi_negate_ra_state\n"
	"	b .\n"
	"	.cfi_endproc\n"
	".size in_prologue, . - in_prologue\n"

	/* Like the kernel's own: no CFI, and an instruction before it that belongs to nothing. */
	"	nop\n"
	".type in_trampoline, %function\n"
	"in_trampoline:\n"
	"	mov x8, #139\n"
	"	svc #0\n"
	".size in_trampoline, . - in_trampoline\n");

INLINE void call(long number, long first, const void *second, long third, long fourth)
{
	register long x8 __asm__("x8") = number, x0 __asm__("x0") = first;
	register const void *x1 __asm__("x1") = second;
	register long x2 __asm__("x2") = third, x3 __asm__("x3") = fourth;

	__asm__ volatile("svc #0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2), "r"(x3) : "memory");
}

static FRAME void in_leaf(void)
{
	for (;;)
		__asm__ volatile("");
}

static FRAME void in_sleeper(void)
{
	call(__NR_ppoll, 0, 0, 0, 0);
}

static FRAME void in_growing(long bytes)
{
	__asm__ volatile("" : : "r"(__builtin_alloca(bytes)) : "memory");
	in_sleeper();
}

/* Nothing on the stack names this function, but no other caller has a frame of its size. */
static FRAME void in_pointed(void)
{
	char room[200];

	__asm__ volatile("" : : "r"(room) : "memory");
	in_sleeper();
}

static FRAME __attribute__((target("branch-protection=pac-ret+b-key"))) void in_other_key(void)
{
	in_leaf();
}

static FRAME void in_handler(int number)
{
	(void)number;
	in_leaf();
}

/* Only the signal frame has the link register of this leaf. */
static FRAME void in_faulting(void)
{
	__builtin_trap();
}

static FRAME void in_signalled(unsigned long flags)
{
	static char room[16 << 10];
	stack_t stack = { .ss_sp = room, .ss_size = sizeof(room) };
	struct sigaction action = { .sa_handler = in_handler,
				    .sa_flags = flags | SA_RESTORER,
				    .sa_restorer = in_trampoline };

	call(__NR_sigaltstack, (long)&stack, 0, 0, 0);
	call(__NR_rt_sigaction, SIGTRAP, &action, 0, sizeof(action.sa_mask));
	in_faulting();
}

static FRAME void in_outer(char letter)
{
	void (*volatile pointer)(void) = in_pointed;

	if (letter == 'l')
		in_leaf();
	else if (letter == 'p')
		in_prologue();
	else if (letter == 'k')
		in_other_key();
	else if (letter == 's')
		in_sleeper();
	else if (letter == 'g')
		in_growing(letter);
	else if (letter == 'i')
		pointer();
	else
		in_signalled(letter == 'a' ? SA_ONSTACK : 0);
}

static FRAME void in_main(const char *argument)
{
	call(__NR_write, 1, "ready\n", 6, 0);
	in_outer(*argument);
}

#endif
