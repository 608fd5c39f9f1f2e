/*
 * Before a ptrace stop begins, the kernel forgets the call's number and rewinds the calls that it
 * will restart. What is left is an svc instruction at or before the pc, and the number in x8.
 */
#include "attach/arch/aarch64_calls.h"

#ifdef __aarch64__

#include <elf.h>
#include <errno.h>
#include <signal.h>
#include <sys/auxv.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include "attach/arch/cpu.h"
#include "base/memory.h"
#include "base/proc.h"
#include "base/text.h"

#define SVC_0 UINT32_C(0xd4000001)

enum {
	NUMBER_REGISTER = 8,
	NUMBER_LIMIT = 1024,
	ERESTARTSYS = 512,
	SMALLEST_PAGE_BYTES = 4096,
	USUAL_SIGNAL_FRAME_BYTES = 8192,
};

static bool set_call_number(pid_t tid, int number)
{
	struct iovec set = { &number, sizeof(number) };

	return ptrace(PTRACE_SETREGSET, tid, (long)NT_ARM_SYSTEM_CALL, &set) == 0;
}

/*
 * /proc shows the argument while the thread has a call number. One that stays behind, because
 * sampler is killed here, does nothing: the kernel is past the point where it acts on one.
 */
static bool read_first_argument_from_proc(pid_t tid, struct call *call)
{
	if (!set_call_number(tid, (int)call->number))
		return false;

	AUTO_FREE char *text = proc_read(tid, "syscall", NULL);
	char *rest;

	set_call_number(tid, -1);
	if (!text || strtol(text, &rest, 10) != call->number || rest == text)
		return false;
	call->arguments[0] = strtoull(rest, NULL, 16);
	return true;
}

/*
 * The result has replaced the first argument in x0, and the kernel's copy is in no register set.
 * PTRACE_GET_SYSCALL_INFO gives it while the stop's siginfo says "seccomp". Only kernels before 5.3
 * are asked through /proc, because recent ones overwrite their copy when the number is set.
 */
static bool read_first_argument(pid_t tid, struct call *call)
{
	struct __ptrace_syscall_info info = { 0 };
	siginfo_t real, feigned;

	if (ptrace(PTRACE_GETSIGINFO, tid, NULL, &real))
		return false;
	feigned = real;
	feigned.si_code = SIGTRAP | PTRACE_EVENT_SECCOMP << 8;
	ptrace(PTRACE_SETSIGINFO, tid, NULL, &feigned);

	bool is_offered = ptrace(PTRACE_GET_SYSCALL_INFO, tid, sizeof(info), &info) > 0;

	ptrace(PTRACE_SETSIGINFO, tid, NULL, &real);
	if (!is_offered)
		return read_first_argument_from_proc(tid, call);
	call->arguments[0] = info.seccomp.args[0];
	return info.op == PTRACE_SYSCALL_INFO_SECCOMP;
}

/* Whether a signal frame below the stack pointer holds exactly the registers of now. */
static bool has_left_a_handler(pid_t tid, const struct user_regs_struct *registers)
{
	struct live_memory live = live_memory_of(tid);
	size_t most = MAX(getauxval(AT_MINSIGSTKSZ), USUAL_SIGNAL_FRAME_BYTES);
	AUTO_FREE char *below = xmalloc(most);

	/* The pages under the frame may not be mapped. */
	for (uint64_t start = registers->sp - most; start < registers->sp;
	     start = (start | (SMALLEST_PAGE_BYTES - 1)) + 1) {
		if (memory_read(&live.memory, start, below, registers->sp - start))
			return memmem(below, registers->sp - start, registers,
				      offsetof(struct user_regs_struct, pstate));
	}
	return false;
}

static bool descriptor_is(pid_t tid, uint64_t fd, const char *kind)
{
	AUTO_FREE char *name = xasprintf("fd/%d", (int)fd);
	AUTO_FREE char *link = proc_read_link(tid, name);

	return link && text_starts_with(link, kind);
}

static bool is_mapped(pid_t tid, uint64_t address)
{
	struct live_memory live = live_memory_of(tid);

	return memory_read_u64(&live.memory, address, &(uint64_t){ 0 });
}

/* Whether this is a call that a stop makes fail, with a first argument that it can take. */
static bool fails_when_stopped(pid_t tid, const struct call *call)
{
	uint64_t first = call->arguments[0];

	if (text_starts_with(call->name, "epoll_pwait"))
		return descriptor_is(tid, first, "anon_inode:[eventpoll]");
	if (strcmp(call->name, "io_uring_enter") == 0)
		return descriptor_is(tid, first, "anon_inode:[io_uring]");
	switch (call->number) {
	case SYS_rt_sigtimedwait:
	case SYS_io_getevents:
		return is_mapped(tid, first);
	case SYS_semop:
	case SYS_semtimedop:
		return (int)first >= 0; /* No file shows the sets of another IPC namespace. */
	case SYS_accept:
	case SYS_accept4:
	case SYS_connect:
	case SYS_read:
	case SYS_readv:
	case SYS_recvfrom:
	case SYS_recvmsg:
	case SYS_recvmmsg:
	case SYS_write:
	case SYS_writev:
	case SYS_sendto:
	case SYS_sendmsg:
	case SYS_sendmmsg:
	case SYS_sendfile:
		return descriptor_is(tid, first, "socket:");
	default:
		return false;
	}
}

/*
 * A thread that is stopped in rt_sigreturn has the registers of the call that the signal made
 * fail. That EINTR is the program's, and the kernel's "first argument" is whatever the handler left
 * in x0. The handler's frame gives this away, or, if that is on an alternate stack, the argument.
 */
static bool is_fresh_interruption(pid_t tid, const struct user_regs_struct *registers,
				  struct call *call)
{
	return read_first_argument(tid, call) && fails_when_stopped(tid, call) &&
	       !has_left_a_handler(tid, registers);
}

void aarch64_read_call(pid_t tid, const struct user_regs_struct *registers, struct call *call_out)
{
	/* The kernel looks only at the low half. */
	uint32_t number = (uint32_t)registers->regs[NUMBER_REGISTER];
	struct live_memory live = live_memory_of(tid);
	uint32_t code[2];

	*call_out = (struct call){ .number = -1 };
	if (number >= NUMBER_LIMIT ||
	    !memory_read(&live.memory, registers->pc - INSTRUCTION_BYTES, code, sizeof(code)))
		return;

	bool has_returned = code[0] == SVC_0;

	if (!has_returned && code[1] != SVC_0)
		return;

	struct call call = { .number = number,
			     .name = cpu_call_name(&arch_aarch64, number),
			     .result = has_returned ? (int64_t)registers->regs[0] : -ERESTARTSYS };

	memcpy(call.arguments, registers->regs, sizeof(call.arguments));
	if (call.result == -EINTR && !is_fresh_interruption(tid, registers, &call))
		return;
	if (call_moved_less(&call, &arch_aarch64, tid) && !read_first_argument(tid, &call))
		return;
	*call_out = call;
}

static uint64_t signal_set(const char *status, const char *key)
{
	return strtoull(proc_field(status, key) ?: "", NULL, 16);
}

bool aarch64_handler_is_due(pid_t tid, int signal)
{
	AUTO_FREE char *status = proc_read(tid, "status", NULL);
	uint64_t pending = signal_set(status, "SigPnd") | signal_set(status, "ShdPnd");
	uint64_t due = pending & ~signal_set(status, "SigBlk");

	if (signal)
		due |= UINT64_C(1) << (signal - 1);
	return !status || (due & signal_set(status, "SigCgt"));
}

#endif
