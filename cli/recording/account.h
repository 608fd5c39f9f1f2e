/*
 * One thread's time. Its wall time is cut into spans at each sighting. Its CPU time is shared out
 * later among the spans in which it was running: charging the CPU used since the last tick to the
 * present stack would put the work of short bursts on the sleeps between them.
 */
#pragma once

#include "cli/recording/stack.h"

struct span {
	struct stack *stack;
	struct thread_status status;
	int64_t start_ns, ticks, wall_ns, cpu_ns;
};

struct account {
	pid_t tid;
	bool has_clock, awaited, ended;
	int64_t born_ns; /* 0 if it is older than the watch on its process. */

	struct moment since;		     /* Its time before this is in spans. */
	struct stack *stack, *running_stack; /* The present one, and the last one seen running. */
	struct thread_status status;
	VEC(struct span) spans;

	int64_t cpu_ns, charged_ns; /* Its clock, and how much of that has been shared out. */
	int64_t charged_at_ns;
};

struct account *account_create(const struct sighting *sighting);
void account_destroy(struct account *account);

/* Closes the present span at `moment`, unless that is past. */
void account_advance(struct account *account, struct moment moment);

/* The time that its spans were running for, which is their claim on CPU time. */
int64_t account_running_ns(const struct account *account);

/*
 * Gives each running span its part of *cpu_ns, where *running_ns is the claim of all the spans that
 * share it, and takes what it gave and their claims off the two. The last span gets the remainder.
 */
void account_share_cpu(struct account *account, int64_t *cpu_ns, int64_t *running_ns);

/* Adds a span that has only CPU time. */
void account_add_cpu(struct account *account, struct stack *stack, int64_t cpu_ns);

void account_clear_spans(struct account *account);
