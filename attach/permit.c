#include "attach/permit.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <sys/ptrace.h>
#include <unistd.h>

#include "attach/executable.h"
#include "base/file.h"
#include "base/proc.h"
#include "base/text.h"

static bool has_ended(struct error *err)
{
	err->code = ESRCH;
	return false;
}

static bool no_such_process(pid_t id, struct error *err)
{
	error_set(err,
		  "there is no process %d. Look its PID up with ps or pgrep; in a container, "
		  "use the PID that is seen from where sampler runs",
		  id);
	return has_ended(err);
}

static bool check_own_proc(struct error *err)
{
	char link[32] = { 0 };

	if (readlink("/proc/self", link, sizeof(link) - 1) > 0 &&
	    strtol(link, NULL, 10) == getpid())
		return true;
	return error_set(err,
			 "/proc is missing or belongs to another PID namespace. Mount it with: "
			 "mount -t proc proc /proc");
}

bool permit_find_process(pid_t id, pid_t *pid_out, struct error *err)
{
	if (!check_own_proc(err))
		return false;

	AUTO_FREE char *status = proc_read(id, "status", NULL);

	if (status)
		*pid_out = (pid_t)proc_field_number(status, "Tgid");
	else if (getsid(id) >= 0)
		return error_set(
			err, "/proc hides process %d from this user. Run sampler with sudo", id);
	return status || no_such_process(id, err);
}

static bool has_capability(int capability)
{
	AUTO_FREE char *status = proc_read(getpid(), "status", NULL);
	const char *effective = proc_field(status, "CapEff");

	return effective && (strtoull(effective, NULL, 16) >> capability & 1);
}

static int yama_scope(void)
{
	AUTO(buffer_deinit) struct buffer text = { 0 };

	file_read_at(AT_FDCWD, "/proc/sys/kernel/yama/ptrace_scope", 64, &text);
	return (int)strtol(buffer_text(&text), NULL, 10);
}

static bool explain_denial(pid_t pid, const char *status, const char *command_line,
			   struct error *err)
{
	int64_t owner = proc_field_number(status, "Uid");
	int scope = yama_scope();

	if (scope >= 3)
		return error_set(err,
				 "Yama forbids all tracing (kernel.yama.ptrace_scope is 3). Only "
				 "a reboot with a lower setting can allow it");
	if (has_capability(CAP_SYS_PTRACE) && owner != geteuid() &&
	    !has_capability(CAP_DAC_READ_SEARCH) && !has_capability(CAP_DAC_OVERRIDE))
		return error_set(err,
				 "process %d belongs to another user, whose files in /proc need "
				 "CAP_DAC_READ_SEARCH as well as CAP_SYS_PTRACE. Grant both",
				 pid);
	if (has_capability(CAP_SYS_PTRACE))
		return error_set(err,
				 "process %d is closed to sampler by a security module (AppArmor, "
				 "SELinux) or a user namespace. Run sampler on the host, and see "
				 "the kernel's log",
				 pid);
	if (geteuid() == 0)
		return error_set(err,
				 "tracing process %d needs CAP_SYS_PTRACE, which root lacks here. "
				 "Start the container with --cap-add SYS_PTRACE, or run sampler on "
				 "the host",
				 pid);
	if (owner != geteuid())
		error_set(err, "process %d belongs to another user", pid);
	else if (scope)
		error_set(err,
			  "Yama does not let you trace process %d (kernel.yama.ptrace_scope is %d; "
			  "0 would allow it)",
			  pid, scope);
	else
		error_set(err, "process %d is privileged or has made itself undumpable", pid);
	return error_advise(err, "Run: sudo %s", command_line);
}

static bool check_untraced(pid_t pid, const char *status, struct error *err)
{
	pid_t tracer = (pid_t)proc_field_number(status, "TracerPid"), process = tracer;
	struct proc_stat stat = { .name = "?" };

	if (tracer <= 0)
		return true;
	permit_find_process(tracer, &process, err);
	proc_stat_read(process, &stat);
	/* Another sampler holds a thread only for microseconds. */
	if (text_starts_with(stat.name, "sampler"))
		return true;
	return error_set(err, "process %d is already traced by process %d (%s). Detach that first",
			 pid, process, stat.name);
}

bool permit_check(pid_t pid, const char *command_line, struct error *err)
{
	AUTO_FREE char *leader = NULL, *status = NULL, *probe = NULL, *leader_name = NULL;
	struct proc_stat stat;

	leader_name = xasprintf("task/%d/stat", pid);
	leader = proc_read(pid, leader_name, NULL);
	if (!leader || !proc_stat_parse(leader, &stat))
		return no_such_process(pid, err);
	if (pid == getpid())
		return error_set(err, "process %d is sampler itself. Give another PID", pid);
	if (stat.flags & PROC_FLAG_KERNEL_THREAD)
		return error_set(err,
				 "process %d (%s) is a kernel thread, which has no user stack. Use "
				 "perf for the kernel",
				 pid, stat.name);

	pid_t tid = proc_live_thread(pid);

	if (!tid) {
		error_set(err,
			  "process %d (%s) is a zombie: it has exited, and its parent, process %d, "
			  "has not collected it. Give a live process",
			  pid, stat.name, stat.parent);
		return has_ended(err);
	}
	if (!executable_arch(tid))
		return error_set(err,
				 "process %d (%s) is a 32-bit Arm program, which sampler cannot "
				 "read. Use perf, or a 64-bit build of it",
				 pid, stat.name);
	/* No thread has this id, so only a filter answers anything but ESRCH. */
	if (ptrace(PTRACE_SEIZE, INT32_MAX, NULL, NULL) && errno != ESRCH)
		return error_set(err,
				 "ptrace is blocked here, probably by seccomp. Start the container "
				 "with --cap-add SYS_PTRACE, or run sampler on the host");

	/* The kernel guards this file with the same check as attaching. */
	probe = proc_read(tid, "syscall", NULL);

	bool denied = !probe && (errno == EPERM || errno == EACCES);

	status = proc_read(tid, "status", NULL);
	if (denied && status)
		return explain_denial(pid, status, command_line, err);
	return check_untraced(pid, status, err);
}

bool permit_check_kernel_stacks(struct error *err)
{
	AUTO_FREE char *stack = proc_read(getpid(), "stack", NULL);

	if (stack)
		return true;
	if (errno == ENOENT)
		return error_set(err, "this kernel has no /proc/PID/stack. Leave --kernel out");
	return error_set(err, "--kernel needs CAP_SYS_ADMIN. Run sampler with sudo on the host, or "
			      "leave --kernel out");
}
