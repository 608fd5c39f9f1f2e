/* bare_stop TID HZ SECONDS: the least that a ptrace sampler can do, as the benchmarks' peer. */
#include <signal.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

#include <elf.h>

#ifdef __x86_64__
#define STACK_POINTER rsp
#else
#define STACK_POINTER sp
#endif

int main(int argc, char **argv)
{
	static char stack[8192];

	if (argc != 4)
		return 2;

	pid_t tid = (pid_t)strtol(argv[1], NULL, 10);
	long rate_hz = strtol(argv[2], NULL, 10);
	sigset_t suspend;

	/* Like sampler, it is suspended only between stops. */
	sigemptyset(&suspend);
	sigaddset(&suspend, SIGTSTP);
	for (long left = (long)(strtod(argv[3], NULL) * (double)rate_hz); left > 0; left--) {
		struct user_regs_struct registers = { 0 };

		sigprocmask(SIG_UNBLOCK, &suspend, NULL);
		usleep(1000000 / rate_hz);
		sigprocmask(SIG_BLOCK, &suspend, NULL);
		if (ptrace(PTRACE_SEIZE, tid, NULL, NULL) ||
		    ptrace(PTRACE_INTERRUPT, tid, NULL, NULL))
			return 1;

		int status;

		waitpid(tid, &status, __WALL);
		ptrace(PTRACE_GETREGSET, tid, NT_PRSTATUS,
		       &(struct iovec){ &registers, sizeof(registers) });
		process_vm_readv(tid, &(struct iovec){ stack, sizeof(stack) }, 1,
				 &(struct iovec){ (void *)registers.STACK_POINTER, sizeof(stack) },
				 1, 0);
		ptrace(PTRACE_DETACH, tid, NULL, status >> 16 ? 0L : (long)WSTOPSIG(status));
	}
	return 0;
}
