#include "unwind/runtimes/host.h"

#include "base/clock.h"
#include "unwind/capture.h"

enum {
	RETRY_REST_FACTOR = 50, /* Attaching in vain takes at most 2% of the time. */
	COMPARED_BYTES = 4096,
};

/* Comes before each runtime's part of snapshot->extra. */
struct section {
	uint64_t tag, size;
};

#define each_attached(guest, host)                                             \
	for (struct guest * (guest) = (host)->guests;                          \
	     (guest) < (host)->guests + ARRAY_SIZE((host)->guests); (guest)++) \
		if ((guest)->state)

/* Those that take part in the present walk. */
#define each_walking(guest, host)                                       \
	for (struct guest * (guest) = (host)->guests;                   \
	     (guest) < (host)->guests + (host)->guest_count; (guest)++) \
		if ((guest)->state && (guest)->walk.stack)

void host_init(struct host *host, struct host_commons *commons)
{
	*host = (struct host){ .commons = commons };
	pthread_mutex_init(&host->lock, NULL);
}

static void dismiss(struct host *host, struct guest *guest)
{
	struct guest old = *guest;

	pthread_mutex_lock(&host->lock);
	*guest = (struct guest){ 0 };
	pthread_mutex_unlock(&host->lock);
	if (old.state)
		old.walk.runtime->detach(old.state);
}

static void forget_image(struct host *host)
{
	for (size_t i = 0; i < host->guest_count; i++)
		dismiss(host, &host->guests[i]);
	runtime_process_deinit(&host->process);
}

void host_deinit(struct host *host)
{
	forget_image(host);
	snapshot_deinit(&host->late);
	pthread_mutex_destroy(&host->lock);
}

uint64_t host_bound_stack(struct host *host, const struct snapshot *snapshot)
{
	uint64_t limit = 0;

	pthread_mutex_lock(&host->lock);
	each_attached(guest, host)
	{
		if (!limit && guest->walk.runtime->bound_stack)
			limit = guest->walk.runtime->bound_stack(guest->state, snapshot);
	}
	pthread_mutex_unlock(&host->lock);
	return limit;
}

static void pad(struct buffer *extra)
{
	while (extra->size % sizeof(uint64_t))
		buffer_add_byte(extra, 0);
}

static void capture_section(const struct guest *guest, struct snapshot *snapshot)
{
	struct buffer *extra = &snapshot->extra;
	struct section section = { guest->tag, 0 };

	pad(extra);
	buffer_add(extra, &section, sizeof(section));

	size_t start = extra->size;

	guest->walk.runtime->capture(guest->state, snapshot);
	section.size = extra->size - start;
	memcpy(extra->bytes + start - sizeof(section), &section, sizeof(section));
}

void host_capture(struct host *host, struct snapshot *snapshot)
{
	pthread_mutex_lock(&host->lock);
	each_attached(guest, host)
	{
		if (guest->walk.runtime->capture && host->image_key == capture_image_key(snapshot))
			capture_section(guest, snapshot);
	}
	pthread_mutex_unlock(&host->lock);
}

static const void *find_section(const struct snapshot *snapshot, uint64_t tag, size_t *size_out)
{
	const struct buffer *extra = &snapshot->extra;
	struct section section;

	for (size_t at = sizeof(uint64_t); at + sizeof(section) <= extra->size;) {
		memcpy(&section, extra->bytes + at, sizeof(section));
		at += sizeof(section);
		if (section.size > extra->size - at)
			break;
		if (section.tag == tag) {
			*size_out = section.size;
			return extra->bytes + at;
		}
		at += roundup(section.size, sizeof(uint64_t));
	}
	*size_out = 0;
	return NULL;
}

static void invite(struct host *host, const struct runtime *runtime, const struct region *region)
{
	size_t place = HOST_MAX_GUESTS;

	for (size_t i = HOST_MAX_GUESTS; i--;) {
		if (host->guests[i].walk.runtime == runtime)
			return;
		if (!host->guests[i].walk.runtime)
			place = i;
	}
	if (place == HOST_MAX_GUESTS)
		return;

	struct guest *guest = &host->guests[place];

	guest->walk = (struct runtime_walk){ .runtime = runtime, .process = &host->process };
	guest->tag = ++host->last_tag;
	guest->module_serial = region->module->serial;
	guest->address = region->start;
	host->guest_count = MAX(host->guest_count, place + 1);
}

static const struct region *region_of(const struct host *host, const struct guest *guest)
{
	const struct region *region = layout_find(host->process.layout, guest->address);

	return region && region->module && region->module->serial == guest->module_serial ? region
											  : NULL;
}

static void begin_image(struct host *host, struct layout *layout)
{
	forget_image(host);
	runtime_process_init(&host->process, layout);
	host->process.options = host->commons->options;
	host->process.notes = host->commons->notes;
	pthread_mutex_lock(&host->lock);
	host->image_key = layout->image.key;
	pthread_mutex_unlock(&host->lock);
}

static void change_layout(struct host *host, struct layout *layout)
{
	struct host_commons *commons = host->commons;

	if (host->image_key != layout->image.key)
		begin_image(host, layout);
	layout_release(host->process.layout);
	host->process.layout = layout_hold(layout);
	for (size_t i = 0; i < host->guest_count; i++) {
		if (host->guests[i].walk.runtime && !region_of(host, &host->guests[i]))
			dismiss(host, &host->guests[i]);
	}
	pthread_mutex_lock(&commons->lock);
	for (size_t row = 0; runtime_table[row]; row++) {
		/* Native stacks need a runtime only to get across its code. */
		if (commons->options->frames == FRAMES_NATIVE && !runtime_table[row]->step)
			continue;

		const struct region *region = probes_find(&commons->probes, layout, row);

		if (region)
			invite(host, runtime_table[row], region);
	}
	pthread_mutex_unlock(&commons->lock);
}

static void try_to_attach(struct host *host, struct guest *guest)
{
	int64_t start_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
	void *state = NULL;
	enum attach_result result =
		guest->walk.runtime->attach(&host->process, region_of(host, guest), &state);
	int64_t cost_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns;

	guest->retry_ns = clock_now_ns() + RETRY_REST_FACTOR * cost_ns;
	guest->is_refused = result == ATTACH_REFUSED;
	if (result != ATTACH_DONE)
		return;
	pthread_mutex_lock(&host->lock);
	guest->state = state;
	pthread_mutex_unlock(&host->lock);
}

void host_update(struct host *host, struct layout *layout, bool is_urgent)
{
	if (layout && layout != host->process.layout)
		change_layout(host, layout);
	for (size_t i = 0; i < host->guest_count; i++) {
		struct guest *guest = &host->guests[i];

		if (guest->walk.runtime && !guest->state && !guest->is_refused &&
		    (is_urgent || clock_now_ns() >= guest->retry_ns))
			try_to_attach(host, guest);
	}
}

static bool has_not_moved(const struct snapshot *snapshot)
{
	struct live_memory live = live_memory_of(snapshot->tid);
	const struct snapshot_chunk *stack = snapshot->chunks.items;
	char now[COMPARED_BYTES];
	size_t size = MIN(stack->size, sizeof(now));

	return memory_read(&live.memory, stack->address, now, size) &&
	       memcmp(now, snapshot->bytes.bytes + stack->offset, size) == 0;
}

static void copy_snapshot(struct snapshot *copy, const struct snapshot *snapshot)
{
	snapshot_deinit(copy);
	*copy = *snapshot;
	memset(&copy->chunks, 0, sizeof(copy->chunks));
	copy->bytes = copy->extra = (struct buffer){ 0 };
	vec_each(chunk, &snapshot->chunks)
		vec_push(&copy->chunks, *chunk);
	buffer_add(&copy->bytes, snapshot->bytes.bytes, snapshot->bytes.size);
	buffer_add(&copy->extra, snapshot->extra.bytes, snapshot->extra.size);
}

/* A sleeping thread is captured once, and that may have been before its runtime was known. */
static const struct snapshot *capture_late(struct host *host, const struct snapshot *snapshot)
{
	const struct snapshot *fuller = snapshot;
	size_t size;

	each_attached(guest, host)
	{
		if (!guest->walk.runtime->capture || find_section(fuller, guest->tag, &size))
			continue;
		if (fuller == snapshot)
			copy_snapshot(&host->late, snapshot);
		fuller = &host->late;
		pthread_mutex_lock(&host->lock);
		capture_section(guest, &host->late);
		pthread_mutex_unlock(&host->lock);
	}
	return fuller != snapshot && has_not_moved(snapshot) ? fuller : snapshot;
}

const struct snapshot *host_prepare(struct host *host, struct layout *layout,
				    const struct snapshot *snapshot)
{
	host_update(host, layout, snapshot->asleep);
	host->process.spare_tid = snapshot->tid;
	if (!snapshot->asleep || !snapshot->chunks.count ||
	    host->image_key != capture_image_key(snapshot))
		return snapshot;
	return capture_late(host, snapshot);
}

void host_begin(struct host *host, const struct step_context *steps, struct raw_stack *stack,
		struct position *position)
{
	if (!host)
		return;
	each_attached(guest, host)
	{
		struct runtime_walk *walk = &guest->walk;

		walk->stack = stack->layout->image.key == host->image_key ? stack : NULL;
		walk->steps = steps;
		walk->snapshot = steps->snapshot;
		walk->captured = find_section(walk->snapshot, guest->tag, &walk->captured_size);
		if (walk->stack && walk->runtime->begin)
			walk->runtime->begin(guest->state, walk, position);
	}
}

enum step_result host_step(struct host *host, struct position *position)
{
	enum step_result result = STEP_DECLINED;

	if (!host)
		return result;
	each_walking(guest, host)
	{
		if (result == STEP_DECLINED && guest->walk.runtime->step)
			result = guest->walk.runtime->step(guest->state, &guest->walk, position);
	}
	return result;
}

bool host_resume(struct host *host, struct position *position)
{
	if (!host)
		return false;
	each_walking(guest, host)
	{
		if (guest->walk.runtime->resume &&
		    guest->walk.runtime->resume(guest->state, &guest->walk, position))
			return true;
	}
	return false;
}

void host_weave(struct host *host, const struct raw_stack *stack)
{
	if (host->commons->options->frames == FRAMES_NATIVE)
		return;
	each_walking(guest, host)
	{
		guest->walk.steps = NULL;
		if (guest->walk.stack == stack && guest->walk.runtime->weave)
			guest->walk.runtime->weave(guest->state, &guest->walk);
	}
}

void host_name_thread(struct host *host, struct raw_stack *stack)
{
	each_walking(guest, host)
	{
		const struct runtime *runtime = guest->walk.runtime;

		if (guest->walk.stack == stack && runtime->name_thread && !stack->owner.size)
			runtime->name_thread(guest->state, &guest->walk, &stack->owner);
	}
}
