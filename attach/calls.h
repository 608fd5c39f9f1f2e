/* What a stop does to a system call, and what can be done about it. */
#pragma once

#include <sys/types.h>

#include "base/arch/arch.h"

struct call {
	long number;	  /* Negative outside a call. */
	const char *name; /* A static string; NULL outside a call. */
	uint64_t arguments[6];
	int64_t result;
};

/* Whether its purpose is to wait, so that a thread leaving it has just been woken. */
bool call_is_a_wait(const struct call *call);

/* Whether, having failed with EINTR, it may be made again with the same arguments. */
bool call_can_restart(const struct call *call);

/* Whether a pending stop turns the expiry of its timeout, which gives 0, into EINTR. */
bool call_hides_timeout(const struct call *call);

/* Whether this finished read or write moved some bytes, but not all. It ignores the descriptor. */
bool call_moved_less(const struct call *call, const struct arch *arch, pid_t tid);

/* Whether this finished call moved fewer bytes than it would have without a stop. */
bool call_was_cut_short(const struct call *call, const struct arch *arch, pid_t tid);

/*
 * A long transfer that a thread was seen asleep in. Such a thread wakes for each piece, and a stop
 * at that moment would end the call early. `{ 0 }` is none.
 */
struct transfer {
	uint64_t sp, fingerprint;
	uint64_t user_ticks;
};

/* For a sleeping thread. `user_ticks` is its user time, as in struct proc_stat. */
void transfer_observe(struct transfer *transfer, const struct call *call, const struct arch *arch,
		      pid_t tid, uint64_t sp, uint64_t user_ticks);

/* For the same thread, now running: whether every sign says that it is still in that call. */
bool transfer_continues(struct transfer *transfer, pid_t tid, uint64_t user_ticks);
