#include "attach/report.h"

#include "attach/arch/cpu.h"
#include "base/clock.h"

struct pooled_snapshot {
	struct parcel parcel;
	struct snapshot snapshot;
};

enum {
	FIRST_SNAPSHOT_BYTES = 16384
};

/* The run time in schedstat lags by up to a kernel tick, which is at most this. */
#define CLOCK_LAG_NS (10 * NS_PER_MS)

static size_t snapshot_size_bytes(const struct snapshot *snapshot)
{
	return sizeof(*snapshot) + snapshot->bytes.capacity + snapshot->extra.capacity;
}

static struct snapshot *snapshot_from_pool(struct watch *watch)
{
	struct pooled_snapshot *pooled = (void *)channel_try_receive(&watch->spare_snapshots);

	if (!pooled) {
		pooled = xcalloc(1, sizeof(*pooled));
		/* Page faults belong here, not in the pause. */
		memset(buffer_reserve(&pooled->snapshot.bytes, FIRST_SNAPSHOT_BYTES), 1,
		       FIRST_SNAPSHOT_BYTES);
	}
	return &pooled->snapshot;
}

static void snapshot_free(struct pooled_snapshot *pooled)
{
	snapshot_deinit(&pooled->snapshot);
	free(pooled);
}

void report_recycle_snapshot(struct watch *watch, struct snapshot *snapshot)
{
	struct pooled_snapshot *pooled = CONTAINER_OF(snapshot, struct pooled_snapshot, snapshot);
	struct parcel_list one = { 0 };

	if (!channel_has_room(&watch->spare_snapshots)) {
		snapshot_free(pooled);
		return;
	}
	pooled->parcel.size_bytes = snapshot_size_bytes(snapshot);
	parcel_list_add(&one, &pooled->parcel);
	channel_send(&watch->spare_snapshots, &one);
}

void report_free_snapshots(struct watch *watch)
{
	if (watch->next_snapshot)
		report_recycle_snapshot(watch, TAKE(watch->next_snapshot));
	for (struct parcel *parcel; (parcel = channel_try_receive(&watch->spare_snapshots));)
		snapshot_free((void *)parcel);
}

struct snapshot *report_prepare_snapshot(struct watch *watch, const struct thread *thread)
{
	if (!watch->next_snapshot)
		watch->next_snapshot = snapshot_from_pool(watch);

	struct snapshot *snapshot = watch->next_snapshot;

	snapshot_clear(snapshot);
	snapshot->pid = thread->process->pid;
	snapshot->tid = thread->tid;
	snapshot->time_ns = clock_now_ns();
	snapshot->signature_mask = cpu_signature_mask();
	return snapshot;
}

static struct sighting *add_sighting(struct watch *watch, enum sighting_kind kind)
{
	struct sighting *sighting = xmalloc(sizeof(*sighting));

	*sighting = (struct sighting){
		.parcel.size_bytes = sizeof(*sighting),
		.kind = kind,
		.moment = watch->now,
	};
	parcel_list_add(&watch->unsent, &sighting->parcel);
	return sighting;
}

void report_note_clock(struct thread *thread, const struct counters *counters)
{
	int64_t now_ns = clock_now_ns(), used_ns = counters->run_ns - thread->clock_ns;

	/* A thread that calls exec takes over the leader's TID, and the clock jumps to its own. */
	if (thread->clock_read_ns ? used_ns <= now_ns - thread->clock_read_ns + 10 * CLOCK_LAG_NS
				  : thread->newborn) {
		thread->cpu_ns += MAX(used_ns, 0);
		thread->process->threads_cpu_ns += MAX(used_ns, 0);
	}
	thread->clock_ns = counters->run_ns;
	thread->clock_read_ns = now_ns;
}

struct sighting *report_about_thread(struct watch *watch, struct thread *thread,
				     enum sighting_kind kind)
{
	struct sighting *sighting = add_sighting(watch, kind);

	sighting->owner = thread->process->owner;
	sighting->thread_serial = thread->serial;
	sighting->tid = thread->tid;
	sighting->cpu_ns = thread->reported_cpu_ns = thread->cpu_ns;
	sighting->newborn = thread->newborn;
	sighting->has_clock = watch->files.has_schedstat || watch->options.thread_glob;
	sighting->status = thread->status;
	memcpy(sighting->status.process_name, thread->process->name, THREAD_NAME_BYTES);
	return sighting;
}

struct sighting *report_thread(struct watch *watch, struct thread *thread, struct moment moment,
			       enum stack_source source)
{
	struct sighting *sighting = report_about_thread(watch, thread, SIGHTING_THREAD);

	sighting->moment = moment;
	sighting->source = source;
	return sighting;
}

struct sighting *report_snapshot(struct watch *watch, struct thread *thread, struct moment moment)
{
	struct sighting *sighting = report_thread(watch, thread, moment, STACK_SNAPSHOT);
	size_t size_bytes = snapshot_size_bytes(watch->next_snapshot);

	sighting->snapshot = watch->next_snapshot;
	sighting->asleep = sighting->snapshot->asleep;
	sighting->parcel.size_bytes += size_bytes;
	watch->unsent.size_bytes += size_bytes;
	watch->next_snapshot = snapshot_from_pool(watch);
	return sighting;
}

void report_loss(struct watch *watch, struct thread *thread, struct moment moment, enum loss loss)
{
	thread->stack_is_current = false;
	thread->status.syscall = NULL;
	report_thread(watch, thread, moment, STACK_LOST)->loss = loss;
}

void report_about_process(struct watch *watch, struct process *process, enum sighting_kind kind)
{
	struct sighting *sighting = add_sighting(watch, kind);

	sighting->owner = process->owner;
	memcpy(sighting->status.process_name, process->name, THREAD_NAME_BYTES);
	sighting->exited = process->lifeless_ticks;
	/* With a glob the process's clock also counts threads that are not wanted. */
	if (!watch->options.thread_glob)
		sighting->cpu_ns =
			process->clock_ns - process->clock_start_ns - process->threads_cpu_ns;
}

struct sighting *report_checkpoint(struct watch *watch)
{
	struct sighting *sighting = add_sighting(watch, SIGHTING_CHECKPOINT);
	struct tracer_stats *stats = &watch->stats;

	stats->stops = watch->pauses.count;
	stats->pause_median_ns = histogram_percentile(&watch->pauses, 50);
	stats->pause_p99_ns = histogram_percentile(&watch->pauses, 99);
	stats->pause_longest_ns = watch->pauses.largest;
	sighting->stats = xmemdup(stats, sizeof(*stats));
	return sighting;
}

void report_send(struct watch *watch)
{
	channel_send(watch->sightings, &watch->unsent);
}
