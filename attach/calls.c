#include "attach/calls.h"

#include <fcntl.h>
#include <linux/major.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "base/hash.h"
#include "base/memory.h"
#include "base/proc.h"
#include "base/text.h"

enum {
	ATOMIC_WRITE_BYTES = 4096, /* PIPE_BUF: a write of up to this much is all or nothing. */
	MOST_VECTORS = 1024,	   /* UIO_MAXIOV */
	NO_ARGUMENT = -1,
	/* User time is an estimate, and can creep up by this much in a thread that stays in a call.
	 */
	USER_TICKS_IN_CALL = 2,
};

static bool name_starts_with_any(const struct call *call, const char *const *prefixes)
{
	for (; call->name && *prefixes; prefixes++) {
		if (text_starts_with(call->name, *prefixes))
			return true;
	}
	return false;
}

#define NAME_STARTS_WITH(call, ...) \
	name_starts_with_any(call, (const char *const[]){ __VA_ARGS__, NULL })

bool call_is_a_wait(const struct call *call)
{
	return NAME_STARTS_WITH(call, "futex", "epoll_wait", "epoll_pwait", "poll", "ppoll",
				"select", "_newselect", "pselect6", "nanosleep", "clock_nanosleep",
				"pause", "wait", "rt_sigsuspend", "rt_sigtimedwait", "semop",
				"semtimedop", "io_getevents", "io_pgetevents", "accept",
				"restart_syscall");
}

bool call_can_restart(const struct call *call)
{
	/* close has released its descriptor, and sigreturn only hands on an earlier result. */
	return call->name && !NAME_STARTS_WITH(call, "close", "rt_sigreturn", "sigreturn");
}

bool call_hides_timeout(const struct call *call)
{
	return NAME_STARTS_WITH(call, "io_getevents") && call->arguments[4];
}

enum size_form {
	SIZE_IN_ARGUMENT,
	SIZE_IN_VECTORS, /* The argument points at iovecs, and the next one counts them. */
	SIZE_IN_MESSAGE, /* The argument points at a msghdr. */
};

static const struct transfer_call {
	const char *name;
	bool writes;
	enum size_form form;
	int size_argument, flags_argument;
} transfer_calls[] = {
	{ "write", true, SIZE_IN_ARGUMENT, 2, NO_ARGUMENT },
	{ "writev", true, SIZE_IN_VECTORS, 1, NO_ARGUMENT },
	{ "sendto", true, SIZE_IN_ARGUMENT, 2, 3 },
	{ "sendmsg", true, SIZE_IN_MESSAGE, 1, 2 },
	{ "sendfile", true, SIZE_IN_ARGUMENT, 3, NO_ARGUMENT },
	{ "sendfile64", true, SIZE_IN_ARGUMENT, 3, NO_ARGUMENT },
	{ "read", false, SIZE_IN_ARGUMENT, 2, NO_ARGUMENT },
	{ "pread64", false, SIZE_IN_ARGUMENT, 2, NO_ARGUMENT },
	{ "readv", false, SIZE_IN_VECTORS, 1, NO_ARGUMENT },
	{ "recvfrom", false, SIZE_IN_ARGUMENT, 2, 3 },
	{ "recvmsg", false, SIZE_IN_MESSAGE, 1, 2 },
};

static const struct transfer_call *transfer_call_for(const struct call *call)
{
	for (size_t i = 0; call->name && i < ARRAY_SIZE(transfer_calls); i++) {
		if (strcmp(transfer_calls[i].name, call->name) == 0)
			return &transfer_calls[i];
	}
	return NULL;
}

static uint64_t word_at(const uint8_t *words, size_t index, const struct arch *arch)
{
	uint64_t word = 0;

	memcpy(&word, words + index * arch->word_bytes, arch->word_bytes);
	return word;
}

/* 0 if it cannot be read. */
static uint64_t requested_bytes(const struct transfer_call *kind, const struct call *call,
				const struct arch *arch, pid_t tid)
{
	struct live_memory live = live_memory_of(tid);
	uint64_t address = call->arguments[kind->size_argument], total = 0;
	uint64_t count = call->arguments[kind->size_argument + 1];
	uint8_t words[MOST_VECTORS * 2 * sizeof(uint64_t)];

	if (kind->form == SIZE_IN_ARGUMENT)
		return call->arguments[kind->size_argument];
	if (kind->form == SIZE_IN_MESSAGE) {
		if (!memory_read(&live.memory, address, words, 4 * arch->word_bytes))
			return 0;
		address = word_at(words, 2, arch);
		count = word_at(words, 3, arch);
	}
	if (count > MOST_VECTORS ||
	    !memory_read(&live.memory, address, words, count * 2 * arch->word_bytes))
		return 0;
	for (size_t i = 0; i < count; i++)
		total += word_at(words, 2 * i + 1, arch);
	return total;
}

static uint64_t message_flags(const struct transfer_call *kind, const struct call *call)
{
	return kind->flags_argument == NO_ARGUMENT ? 0 : call->arguments[kind->flags_argument];
}

static bool descriptor_blocks(pid_t tid, int fd)
{
	AUTO_FREE char *name = xasprintf("fdinfo/%d", fd);
	AUTO_FREE char *info = proc_read(tid, name, NULL);
	const char *flags = proc_field(info, "flags");

	return flags && !(strtol(flags, NULL, 8) & O_NONBLOCK);
}

/* Whether, left alone, this call would have moved everything that it was asked to. */
static bool promises_all(const struct transfer_call *kind, const struct call *call, pid_t tid)
{
	int fd = (int)call->arguments[0];
	AUTO_FREE char *path = xasprintf("/proc/%d/fd/%d", tid, fd);
	uint64_t flags = message_flags(kind, call);
	struct statx file;

	/* The type is in the kernel's cache, so a stuck network file system cannot hold us up. */
	if ((flags & MSG_DONTWAIT) || statx(AT_FDCWD, path, AT_STATX_DONT_SYNC, STATX_TYPE, &file))
		return false;
	if (S_ISCHR(file.stx_mode) && file.stx_rdev_major == MEM_MAJOR)
		return true; /* /dev/urandom and /dev/zero */
	return !S_ISREG(file.stx_mode) && (kind->writes || (flags & MSG_WAITALL)) &&
	       descriptor_blocks(tid, fd);
}

bool call_moved_less(const struct call *call, const struct arch *arch, pid_t tid)
{
	const struct transfer_call *kind = call->result > 0 ? transfer_call_for(call) : NULL;

	return kind && (uint64_t)call->result < requested_bytes(kind, call, arch, tid);
}

bool call_was_cut_short(const struct call *call, const struct arch *arch, pid_t tid)
{
	if (NAME_STARTS_WITH(call, "getrandom"))
		return call->result > 0 && (uint64_t)call->result < call->arguments[1];
	return call_moved_less(call, arch, tid) && promises_all(transfer_call_for(call), call, tid);
}

/*
 * Changes when the call returns: the thread's next call overwrites the stack around the old stack
 * pointer, and the kernel counts each finished read and write.
 */
static uint64_t transfer_fingerprint(pid_t tid, uint64_t sp)
{
	struct live_memory live = live_memory_of(tid);
	AUTO_FREE char *name = xasprintf("task/%d/io", tid);
	AUTO_FREE char *io = proc_read(tid, name, NULL);
	uint8_t stack[384];
	size_t size = live.memory.read(&live.memory, sp - 128, stack, sizeof(stack));

	return hash_combine(hash_bytes(stack, size),
			    proc_field_number(io, "syscr") + proc_field_number(io, "syscw"));
}

void transfer_observe(struct transfer *transfer, const struct call *call, const struct arch *arch,
		      pid_t tid, uint64_t sp, uint64_t user_ticks)
{
	const struct transfer_call *kind = transfer_call_for(call);

	*transfer = (struct transfer){ 0 };
	if (kind && (kind->writes ? requested_bytes(kind, call, arch, tid) > ATOMIC_WRITE_BYTES
				  : message_flags(kind, call) & MSG_WAITALL))
		*transfer = (struct transfer){ sp, transfer_fingerprint(tid, sp), user_ticks };
}

bool transfer_continues(struct transfer *transfer, pid_t tid, uint64_t user_ticks)
{
	if (transfer->sp && (user_ticks > transfer->user_ticks + USER_TICKS_IN_CALL ||
			     transfer_fingerprint(tid, transfer->sp) != transfer->fingerprint))
		transfer->sp = 0;
	return transfer->sp;
}
