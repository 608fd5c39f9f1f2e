#include "cli/recording/account.h"

struct account *account_create(const struct sighting *sighting)
{
	struct account account = {
		.tid = sighting->tid,
		.has_clock = sighting->has_clock,
		.born_ns = sighting->newborn ? sighting->moment.time_ns : 0,
		.since = sighting->moment,
		.status = sighting->status,
		.charged_at_ns = sighting->moment.time_ns,
	};

	return xmemdup(&account, sizeof(account));
}

void account_clear_spans(struct account *account)
{
	vec_each(span, &account->spans)
		stack_release(&span->stack);
	account->spans.count = 0;
}

void account_destroy(struct account *account)
{
	account_clear_spans(account);
	vec_deinit(&account->spans);
	stack_release(&account->stack);
	stack_release(&account->running_stack);
	free(account);
}

static bool status_equal(const struct thread_status *a, const struct thread_status *b)
{
	return a->state == b->state && a->syscall == b->syscall && strcmp(a->name, b->name) == 0 &&
	       strcmp(a->process_name, b->process_name) == 0;
}

static struct span *add_span(struct account *account, struct stack *stack)
{
	vec_push(&account->spans,
		 { .status = account->status, .start_ns = account->since.time_ns });
	stack_assign(&vec_last(&account->spans).stack, stack);
	return &vec_last(&account->spans);
}

void account_advance(struct account *account, struct moment moment)
{
	if (!account->stack || moment.time_ns <= account->since.time_ns)
		return;

	struct span *span = account->spans.count ? &vec_last(&account->spans) : NULL;

	if (!span || !stack_equal(span->stack, account->stack) ||
	    !status_equal(&span->status, &account->status))
		span = add_span(account, account->stack);
	span->ticks += moment.tick - account->since.tick;
	span->wall_ns += moment.time_ns - account->since.time_ns;
	account->since = moment;
}

/* What was used while nothing could be seen stays with that unseen time. */
static int64_t claim_ns(const struct span *span)
{
	return span->status.state == STATE_RUNNING || span->stack->loss == LOSS_SUSPENDED
		       ? span->wall_ns
		       : 0;
}

int64_t account_running_ns(const struct account *account)
{
	int64_t total_ns = 0;

	vec_each(span, &account->spans)
		total_ns += claim_ns(span);
	return total_ns;
}

void account_share_cpu(struct account *account, int64_t *cpu_ns, int64_t *running_ns)
{
	vec_each(span, &account->spans) {
		int64_t claim = claim_ns(span);

		if (!claim)
			continue;

		int64_t part_ns = (int64_t)((__int128)*cpu_ns * claim / *running_ns);

		span->cpu_ns += part_ns;
		*cpu_ns -= part_ns;
		*running_ns -= claim;
	}
}

void account_add_cpu(struct account *account, struct stack *stack, int64_t cpu_ns)
{
	struct span *span = add_span(account, stack);

	span->status.state = STATE_RUNNING;
	span->status.syscall = NULL;
	span->cpu_ns = cpu_ns;
}
