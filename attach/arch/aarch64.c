#include "attach/arch/cpu.h"

#ifdef __aarch64__

#include <elf.h>
#include <sys/ptrace.h>
#include <sys/uio.h>

#include "attach/arch/aarch64_calls.h"

const struct arch *const cpu_native_arch = &arch_aarch64;

static const char *const names[] = {
#include "calls-unistd.h"
};

const char *cpu_call_name(const struct arch *arch, long number)
{
	(void)arch;
	if (number < 0)
		return NULL;
	return (size_t)number < ARRAY_SIZE(names) && names[number] ? names[number] : "unknown";
}

/*
 * NT_ARM_PAC_MASK needs a stop, which a sleeper never gets. But the mask is the machine's, so it
 * shows in what xpaclri strips here. Without pointer authentication that instruction does nothing.
 */
uint64_t cpu_signature_mask(void)
{
	const uint64_t user_address = ~(UINT64_C(1) << 55);
	register uint64_t link __asm__("x30") = user_address;

	__asm__("hint 7" : "+r"(link));
	return link ^ user_address;
}

/* A 32-bit thread has a smaller set. */
static bool read_set(pid_t tid, long type, void *set_out, size_t size)
{
	struct iovec set = { set_out, size };

	return ptrace(PTRACE_GETREGSET, tid, type, &set) == 0 && set.iov_len == size;
}

static bool write_registers(pid_t tid, struct user_regs_struct *registers)
{
	struct iovec set = { registers, sizeof(*registers) };

	return ptrace(PTRACE_SETREGSET, tid, (long)NT_PRSTATUS, &set) == 0;
}

bool cpu_read(pid_t tid, struct snapshot *snapshot, struct call *call_out)
{
	struct user_regs_struct registers;

	if (!read_set(tid, NT_PRSTATUS, &registers, sizeof(registers)))
		return false;
	snapshot->arch = &arch_aarch64;
	snapshot->registers = (struct registers){ .pc = registers.pc, .known = UINT32_MAX };
	memcpy(snapshot->registers.values, registers.regs, sizeof(registers.regs));
	snapshot->registers.values[arch_aarch64.stack_pointer] = registers.sp;
	read_set(tid, NT_ARM_TLS, &snapshot->thread_pointer, sizeof(snapshot->thread_pointer));
	aarch64_read_call(tid, &registers, call_out);
	return true;
}

/*
 * The kernel chose not to restart the call before the stop began, so the thread is put back to
 * just before it. A signal that comes from now on is one that came before the call, and must meet
 * the mask of that time, not epoll_pwait's own. Reading the mask gives the earlier one.
 */
bool cpu_restart_call(pid_t tid, const struct call *call, int signal)
{
	struct user_regs_struct registers;
	uint64_t mask;

	if (aarch64_handler_is_due(tid, signal) ||
	    !read_set(tid, NT_PRSTATUS, &registers, sizeof(registers)))
		return false;
	registers.regs[0] = call->arguments[0];
	registers.pc -= INSTRUCTION_BYTES;
	if (ptrace(PTRACE_GETSIGMASK, tid, sizeof(mask), &mask) == 0)
		ptrace(PTRACE_SETSIGMASK, tid, sizeof(mask), &mask);
	return write_registers(tid, &registers);
}

bool cpu_set_call_result(pid_t tid, int64_t result)
{
	struct user_regs_struct registers;

	if (!read_set(tid, NT_PRSTATUS, &registers, sizeof(registers)))
		return false;
	registers.regs[0] = result;
	return write_registers(tid, &registers);
}

#endif
