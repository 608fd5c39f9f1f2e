#include "attach/arch/cpu.h"

#ifdef __x86_64__

#include <sys/ptrace.h>
#include <sys/user.h>

enum {
	CODE_SEGMENT_32_BIT = 0x23,
	ERESTARTNOHAND = 514, /* The kernel restarts the call, or gives EINTR if a handler runs. */
};

const struct arch *const cpu_native_arch = &arch_x86_64;

static const char *const names_64[] = {
#include "calls-unistd.h"
};

static const char *const names_32[] = {
#include "calls-unistd_32.h"
};

const char *cpu_call_name(const struct arch *arch, long number)
{
	const char *const *names = arch == &arch_i386 ? names_32 : names_64;
	size_t count = arch == &arch_i386 ? ARRAY_SIZE(names_32) : ARRAY_SIZE(names_64);

	if (number < 0)
		return NULL;
	return (size_t)number < count && names[number] ? names[number] : "unknown";
}

uint64_t cpu_signature_mask(void)
{
	return 0;
}

static void read_64(const struct user_regs_struct *r, struct snapshot *snapshot,
		    struct call *call_out)
{
	snapshot->arch = &arch_x86_64;
	snapshot->thread_pointer = r->fs_base;
	snapshot->registers = (struct registers){
		.pc = r->rip,
		.known = 0xffff,
		.values = { r->rax, r->rdx, r->rcx, r->rbx, r->rsi, r->rdi, r->rbp, r->rsp, r->r8,
			    r->r9, r->r10, r->r11, r->r12, r->r13, r->r14, r->r15 },
	};
	*call_out = (struct call){
		.arguments = { r->rdi, r->rsi, r->rdx, r->r10, r->r8, r->r9 },
		.result = (int64_t)r->rax,
	};
}

static void read_32(const struct user_regs_struct *r, struct snapshot *snapshot,
		    struct call *call_out)
{
	snapshot->arch = &arch_i386;
	snapshot->registers = (struct registers){
		.pc = (uint32_t)r->rip,
		.known = 0xff,
		.values = { r->rax, r->rcx, r->rdx, r->rbx, r->rsp, r->rbp, r->rsi, r->rdi },
	};
	*call_out = (struct call){
		.arguments = { r->rbx, r->rcx, r->rdx, r->rsi, r->rdi, r->rbp },
		.result = (int32_t)r->rax,
	};
	for (size_t i = 0; i < arch_i386.register_count; i++)
		snapshot->registers.values[i] &= UINT32_MAX;
	for (size_t i = 0; i < ARRAY_SIZE(call_out->arguments); i++)
		call_out->arguments[i] &= UINT32_MAX;
}

bool cpu_read(pid_t tid, struct snapshot *snapshot, struct call *call_out)
{
	struct user_regs_struct registers;

	if (ptrace(PTRACE_GETREGS, tid, NULL, &registers))
		return false;
	(registers.cs == CODE_SEGMENT_32_BIT ? read_32 : read_64)(&registers, snapshot, call_out);
	call_out->number = (int32_t)registers.orig_rax;
	call_out->name = cpu_call_name(snapshot->arch, call_out->number);
	return true;
}

bool cpu_restart_call(pid_t tid, const struct call *call, int signal)
{
	(void)call;
	(void)signal;
	return cpu_set_call_result(tid, -ERESTARTNOHAND);
}

bool cpu_set_call_result(pid_t tid, int64_t result)
{
	return ptrace(PTRACE_POKEUSER, tid, offsetof(struct user_regs_struct, rax), result) == 0;
}

#endif
