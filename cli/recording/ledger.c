#include "cli/recording/ledger.h"

#include "base/clock.h"
#include "base/text.h"
#include "cli/recording/parked.h"

/* Threads younger than this are too short-lived for their own clocks to be seen in full. */
#define BRIEF_NS (250 * NS_PER_MS)
/* CPU time waits this long for its thread to be seen running. */
#define PATIENCE_NS (20 * NS_PER_S)

enum {
	CATALOG_BYTES = 1 << 20,
	HELD_FRAMES = 1 << 20, /* Samples come out early rather than hold more. */
};

/* One process. */
struct book {
	struct process_totals totals;
	struct map accounts; /* By thread serial. */

	/* The CPU time of threads that were brief, unseen or without a clock. */
	int64_t unaccounted_ns, pool_ns, pool_shared_at_ns;
	struct account *pool_heir; /* The last such thread that ended having been seen running. */
};

struct ledger {
	struct ledger_outlet outlet;
	struct map books; /* By owner. */
	struct catalog *catalog;
	size_t catalog_limit_bytes, held_frames;
	struct stack *unsampled[LOSS_COUNT], *kernel_only;
	int64_t start_ns;
	struct buffer name, process_name;
	struct totals totals;
};

struct ledger *ledger_create(struct ledger_outlet outlet)
{
	struct ledger *ledger = xcalloc(1, sizeof(*ledger));

	ledger->outlet = outlet;
	ledger->catalog = xcalloc(1, sizeof(*ledger->catalog));
	ledger->catalog_limit_bytes = CATALOG_BYTES;
	for (int loss = 0; loss < LOSS_COUNT; loss++)
		ledger->unsampled[loss] =
			stack_create_marker(ledger->catalog, FRAME_UNSAMPLED, loss);
	ledger->kernel_only = stack_create_marker(ledger->catalog, "[io_uring worker]", LOSS_NONE);
	return ledger;
}

static void book_destroy(struct book *book)
{
	map_each(slot, &book->accounts)
		account_destroy(slot->pointer);
	if (book->pool_heir)
		account_destroy(book->pool_heir);
	map_deinit(&book->accounts);
	free(book);
}

void ledger_destroy(struct ledger *ledger)
{
	if (!ledger)
		return;
	map_each(slot, &ledger->books)
		book_destroy(slot->pointer);
	map_deinit(&ledger->books);
	for (int loss = 0; loss < LOSS_COUNT; loss++)
		stack_release(&ledger->unsampled[loss]);
	stack_release(&ledger->kernel_only);
	catalog_deinit(ledger->catalog);
	free(ledger->catalog);
	buffer_deinit(&ledger->name);
	buffer_deinit(&ledger->process_name);
	free(ledger);
}

void ledger_expect_cpu(struct ledger *ledger, int64_t cpu_ns)
{
	ledger->totals.unfound_cpu_ns = MAX(cpu_ns - ledger->totals.cpu_ns, 0);
}

const struct totals *ledger_totals(const struct ledger *ledger)
{
	return &ledger->totals;
}

static const char *repaired(struct buffer *out, const char *name)
{
	out->size = 0;
	text_add_repaired(out, name, strlen(name));
	return buffer_text(out);
}

static void count_span(struct ledger *ledger, struct book *book, const struct span *span)
{
	struct totals *totals = &ledger->totals;

	book->totals.samples += span->ticks;
	book->totals.cpu_ns += span->cpu_ns;
	totals->samples += span->ticks;
	totals->cpu_ns += span->cpu_ns;
	totals->samples_by_loss[span->stack->loss] += span->ticks;
	totals->wall_ns_by_loss[span->stack->loss] += span->wall_ns;
	if (span->stack == ledger->unsampled[LOSS_NONE])
		totals->unsampled_cpu_ns += span->cpu_ns;
	else if (span->stack->loss == LOSS_NONE)
		totals->samples_by_end[span->stack->end] += span->ticks;
}

static void emit_span(struct ledger *ledger, const struct book *book, pid_t tid,
		      const struct span *span)
{
	static const char *const state_names[] = {
		[STATE_RUNNING] = "running",   [STATE_RUNNABLE] = "runnable",
		[STATE_SLEEPING] = "sleeping", [STATE_DISK] = "disk",
		[STATE_STOPPED] = "stopped",   [STATE_UNKNOWN] = "",
	};
	const struct label possible[] = {
		{ LABEL_PID, .number = book->totals.pid },
		{ LABEL_TID, .number = tid },
		{ LABEL_PROCESS_NAME,
		  .text = repaired(&ledger->process_name, span->status.process_name) },
		{ LABEL_THREAD_NAME,
		  .text = repaired(&ledger->name, span->stack->thread_name ?: span->status.name) },
		{ LABEL_STATE, .text = state_names[span->status.state] },
		{ LABEL_SYSCALL, .text = span->status.syscall },
	};
	struct label labels[ARRAY_SIZE(possible)];
	int64_t values[RECORDED_VALUES] = {
		[VALUE_SAMPLES] = span->ticks,
		[VALUE_CPU] = span->cpu_ns,
		[VALUE_WALL] = span->wall_ns,
	};
	struct sample sample = {
		.frames = span->stack->frames,
		.depth = span->stack->depth,
		.values = values,
		.labels = labels,
		.time_ns = span->start_ns - ledger->start_ns,
	};

	for (size_t i = 0; i < ARRAY_SIZE(possible); i++) {
		if (possible[i].text ? *possible[i].text : possible[i].number)
			labels[sample.label_count++] = possible[i];
	}
	ledger->outlet.sample(ledger->outlet.context, &sample);
}

static void emit_account(struct ledger *ledger, struct book *book, struct account *account)
{
	vec_each(span, &account->spans) {
		count_span(ledger, book, span);
		emit_span(ledger, book, account->tid, span);
	}
	account_clear_spans(account);
}

static bool is_pooled(const struct account *account)
{
	return !account->has_clock ||
	       (account->born_ns && account->since.time_ns - account->born_ns < BRIEF_NS);
}

/* CPU time with no running span to go to waits for one, but not for ever. */
static void charge_account(struct ledger *ledger, struct account *account, int64_t now_ns)
{
	int64_t owed_ns = account->cpu_ns - account->charged_ns;
	int64_t running_ns = account_running_ns(account);

	if (running_ns)
		account_share_cpu(account, &owed_ns, &running_ns);
	else if (owed_ns && (account->ended || now_ns - account->charged_at_ns > PATIENCE_NS))
		account_add_cpu(account, account->running_stack ?: ledger->unsampled[LOSS_NONE],
				owed_ns);
	else if (owed_ns)
		return;
	account->charged_ns = account->cpu_ns;
	account->charged_at_ns = now_ns;
}

static void charge_accounts(struct ledger *ledger, struct book *book, int64_t now_ns)
{
	int64_t pool_running_ns = 0;

	map_each(slot, &book->accounts) {
		struct account *account = slot->pointer;

		if (!is_pooled(account)) {
			charge_account(ledger, account, now_ns);
			continue;
		}
		book->pool_ns += account->cpu_ns - account->charged_ns;
		account->charged_ns = account->cpu_ns;
		pool_running_ns += account_running_ns(account);
	}
	if (pool_running_ns || book->pool_ns <= 0)
		book->pool_shared_at_ns = now_ns;
	map_each(slot, &book->accounts) {
		if (book->pool_ns > 0 && is_pooled(slot->pointer))
			account_share_cpu(slot->pointer, &book->pool_ns, &pool_running_ns);
	}
}

static void empty_pool(struct ledger *ledger, struct book *book, int64_t now_ns)
{
	struct account nobody = { .since.time_ns = now_ns };
	struct account *heir = book->pool_heir ?: &nobody;

	memcpy(nobody.status.process_name, book->totals.name, THREAD_NAME_BYTES);
	account_add_cpu(heir, heir->running_stack ?: ledger->unsampled[LOSS_NONE], book->pool_ns);
	emit_account(ledger, book, heir);
	vec_deinit(&nobody.spans);
	book->pool_ns = 0;
}

static void retire_ended_accounts(struct book *book)
{
	VEC(uint64_t) ended = { 0 };

	map_each(slot, &book->accounts) {
		if (((struct account *)slot->pointer)->ended)
			vec_push(&ended, slot->key);
	}
	vec_each(serial, &ended) {
		struct account *account = map_get_pointer(&book->accounts, *serial);

		map_remove(&book->accounts, *serial);
		if (is_pooled(account) && account->running_stack) {
			struct account *former = book->pool_heir;

			book->pool_heir = account;
			account = former;
		}
		if (account)
			account_destroy(account);
	}
	vec_deinit(&ended);
}

static void settle(struct ledger *ledger, struct book *book, struct moment moment, bool is_last)
{
	map_each(slot, &book->accounts) {
		struct account *account = slot->pointer;

		if (!account->ended && !account->awaited)
			account_advance(account, moment);
	}
	charge_accounts(ledger, book, moment.time_ns);
	map_each(slot, &book->accounts)
		emit_account(ledger, book, slot->pointer);
	retire_ended_accounts(book);
	if (book->pool_ns > 0 &&
	    (is_last || moment.time_ns - book->pool_shared_at_ns > PATIENCE_NS))
		empty_pool(ledger, book, moment.time_ns);
}

static void move_account(struct account *account, struct catalog *catalog)
{
	stack_move(account->stack, catalog);
	stack_move(account->running_stack, catalog);
	vec_each(span, &account->spans)
		stack_move(span->stack, catalog);
}

/* Starts a new catalog with only the frames still in use. */
static void renew_catalog(struct ledger *ledger)
{
	struct catalog *fresh = xcalloc(1, sizeof(*fresh));

	for (int loss = 0; loss < LOSS_COUNT; loss++)
		stack_move(ledger->unsampled[loss], fresh);
	stack_move(ledger->kernel_only, fresh);
	map_each(slot, &ledger->books) {
		struct book *book = slot->pointer;

		map_each(entry, &book->accounts)
			move_account(entry->pointer, fresh);
		if (book->pool_heir)
			move_account(book->pool_heir, fresh);
	}
	catalog_deinit(ledger->catalog);
	free(ledger->catalog);
	ledger->catalog = fresh;
	ledger->catalog_limit_bytes = CATALOG_BYTES + 2 * catalog_size_bytes(fresh);
}

static void add_checkpoint(struct ledger *ledger, const struct sighting *sighting)
{
	map_each(slot, &ledger->books)
		settle(ledger, slot->pointer, sighting->moment, false);
	ledger->held_frames = 0;
	ledger->totals.tracer = *sighting->stats;
	ledger->totals.duration_ns = sighting->moment.time_ns - ledger->start_ns;
	if (catalog_size_bytes(ledger->catalog) > ledger->catalog_limit_bytes)
		renew_catalog(ledger);
}

static void add_process_news(struct ledger *ledger, struct book *book,
			     const struct sighting *sighting)
{
	memcpy(book->totals.name, sighting->status.process_name, THREAD_NAME_BYTES);
	book->pool_ns += sighting->cpu_ns - book->unaccounted_ns;
	book->unaccounted_ns = sighting->cpu_ns;
	if (sighting->kind != SIGHTING_PROCESS_END)
		return;
	settle(ledger, book, sighting->moment, true);
	book->totals.ended_early = sighting->exited;
	totals_add_process(&ledger->totals, &book->totals);
	map_remove(&ledger->books, (uintptr_t)sighting->owner);
	book_destroy(book);
}

static void change_stack(struct ledger *ledger, struct account *account,
			 const struct sighting *sighting, const frame_list *frames,
			 const struct raw_stack *raw)
{
	AUTO(stack_release) struct stack *named = NULL;
	struct stack *stack = account->stack;

	if (sighting->source == STACK_SNAPSHOT) {
		named = stack_create(ledger->catalog, frames, raw->end);
		if (raw->owner.size)
			named->thread_name = xstrndup(raw->owner.bytes, raw->owner.size);
		stack = named;
		if (!sighting->asleep &&
		    (sighting->status.state == STATE_RUNNING || !sighting->status.syscall))
			stack_assign(&account->running_stack, stack);
		ledger->held_frames += stack->depth;
	} else if (sighting->source == STACK_LAST_RUNNING) {
		stack = account->running_stack;
	} else if (sighting->source == STACK_KERNEL_ONLY) {
		stack = ledger->kernel_only;
	} else if (sighting->source == STACK_LOST) {
		stack = ledger->unsampled[sighting->loss];
	}
	stack_assign(&account->stack, stack ?: ledger->unsampled[LOSS_RESTLESS]);
	account->status = sighting->status;
}

static void add_thread_news(struct ledger *ledger, struct book *book,
			    const struct sighting *sighting, const frame_list *frames,
			    const struct raw_stack *raw)
{
	struct account *account = map_get_pointer(&book->accounts, sighting->thread_serial);

	if (!account) {
		account = account_create(sighting);
		map_put_pointer(&book->accounts, sighting->thread_serial, account);
		book->totals.threads++;
		ledger->totals.threads++;
	}
	account->cpu_ns = sighting->cpu_ns;
	if (sighting->kind == SIGHTING_THREAD_CLOCK)
		return;
	account_advance(account, sighting->moment);
	account->awaited = sighting->kind == SIGHTING_THREAD_AWAITED;
	account->ended = sighting->kind == SIGHTING_THREAD_END;
	if (sighting->kind == SIGHTING_THREAD)
		change_stack(ledger, account, sighting, frames, raw);
	if (ledger->held_frames > HELD_FRAMES) {
		map_each(slot, &ledger->books)
			settle(ledger, slot->pointer,
			       (struct moment){ .time_ns = ledger->start_ns }, false);
		ledger->held_frames = 0;
	}
}

void ledger_add(struct ledger *ledger, pid_t pid, const struct sighting *sighting,
		const frame_list *frames, const struct raw_stack *raw)
{
	if (!ledger->start_ns)
		ledger->start_ns = sighting->moment.time_ns;
	if (sighting->kind == SIGHTING_CHECKPOINT) {
		add_checkpoint(ledger, sighting);
		return;
	}

	struct book *book = map_get_pointer(&ledger->books, (uintptr_t)sighting->owner);

	if (!book) {
		book = xcalloc(1, sizeof(*book));
		book->totals.pid = pid;
		book->pool_shared_at_ns = sighting->moment.time_ns;
		map_put_pointer(&ledger->books, (uintptr_t)sighting->owner, book);
	}
	if (sighting->kind == SIGHTING_PROCESS_CLOCK || sighting->kind == SIGHTING_PROCESS_END)
		add_process_news(ledger, book, sighting);
	else
		add_thread_news(ledger, book, sighting, frames, raw);
}

void ledger_add_parked(struct ledger *ledger, const struct parked *parked)
{
	ledger->totals.parked_samples += parked->weight.ticks;
	if (parked->raw->end != WALK_COMPLETE)
		ledger->totals.parked_cut += parked->weight.ticks;
	parked_emit(parked, ledger->start_ns, ledger->outlet);
}
