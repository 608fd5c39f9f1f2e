#include "unwind/runtimes/hotspot/threads.h"

#include "base/clock.h"

enum {
	MAX_THREADS = 1 << 15,
	MAX_FOOTPRINT = 32,
	REST_FACTOR = 100, /* Reading the whole list takes at most 1% of the time. */
};

void threads_init(struct threads *threads, const struct tables *tables, const struct arch *arch,
		  struct runtime_process *process)
{
	*threads = (struct threads){ .tables = tables, .arch = arch, .process = process };
	pthread_mutex_init(&threads->lock, NULL);
}

static void forget(struct threads *threads)
{
	map_each(slot, &threads->seen) {
		struct java_thread *thread = slot->pointer;

		buffer_deinit(&thread->name);
		vec_deinit(&thread->footprint);
		free(thread);
	}
	map_deinit(&threads->seen);
	map_deinit(&threads->listed);
	pthread_mutex_lock(&threads->lock);
	map_clear(&threads->addresses);
	pthread_mutex_unlock(&threads->lock);
}

void threads_deinit(struct threads *threads)
{
	forget(threads);
	map_deinit(&threads->addresses);
	prefetch_deinit(&threads->prefetch);
	buffer_deinit(&threads->name);
	pthread_mutex_destroy(&threads->lock);
}

static struct reader reader_of(struct threads *threads)
{
	return (struct reader){ threads->tables, &threads->prefetch.memory, false };
}

/* 0 if it cannot be read. */
static uint64_t tid_of(struct threads *threads, uint64_t address)
{
	struct reader reader = reader_of(threads);

	return read_field(&reader, read_field(&reader, address, VM_THREAD_OS), VM_OS_THREAD_ID);
}

/* Returns whether the thread was known. */
static bool list_one(struct threads *threads, uint64_t address)
{
	uint64_t tid = tid_of(threads, address);
	bool is_known = map_get(&threads->listed, tid) == address;

	if (tid)
		map_put(&threads->listed, tid, address);
	return is_known;
}

/* Goes from the newest thread to the first that is known or, if `is_thorough`, to the oldest. */
static void read_list(struct threads *threads, bool is_thorough)
{
	struct reader reader = reader_of(threads);
	bool is_array = vm_has(threads->tables, VM_THREADS);
	uint64_t list = read_field(&reader, 0, is_array ? VM_THREADS : VM_FIRST_THREAD);
	uint64_t count = is_array ? read_field(&reader, list, VM_THREADS_LENGTH) : MAX_THREADS;
	uint64_t items = is_array ? read_field(&reader, list, VM_THREADS_ITEMS) : 0, address = list;

	for (uint64_t i = 0; i < MIN(count, MAX_THREADS); i++) {
		if (is_array)
			address = read_number(&reader, items + 8 * (count - 1 - i), 8);
		else if (i)
			address = read_field(&reader, address, VM_THREAD_NEXT);
		if (!address || (list_one(threads, address) && !is_thorough))
			return;
	}
}

static uint64_t find_listed(struct threads *threads, pid_t inner_tid)
{
	uint64_t address = map_get(&threads->listed, inner_tid);

	return address && tid_of(threads, address) == (uint64_t)inner_tid ? address : 0;
}

static uint64_t find(struct threads *threads, struct java_thread *thread)
{
	read_list(threads, false);

	uint64_t address = find_listed(threads, thread->inner_tid);

	if (address)
		return address;
	/* A thread that left and came back at the same address hides those that came between. */
	thread->misses++;
	if (thread->misses & (thread->misses - 1) || clock_now_ns() < threads->rest_until_ns)
		return 0;

	int64_t start_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);

	thread->inner_tid = runtime_inner_tid(threads->process, thread->tid);
	read_list(threads, true);
	threads->rest_until_ns =
		clock_now_ns() + REST_FACTOR * (clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns);
	return find_listed(threads, thread->inner_tid);
}

/* If the name cannot be read now, the one before stays. */
static void read_name(struct threads *threads, struct java_thread *thread)
{
	struct objects *objects = &threads->objects;
	struct reader reader = reader_of(threads);
	struct reader live = { threads->tables, &threads->process->live.memory, false };
	struct buffer *name = &threads->name;

	if (!objects->is_loaded &&
	    !objects_load(objects, threads->tables, threads->arch, &threads->process->live))
		return;

	uint64_t reference = objects_thread_name(objects, &reader, thread->address);

	if (!reference || (objects->is_healed_late && reference == thread->name_reference))
		return;
	name->size = 0;
	objects_add_string(objects, &reader, reference, name);
	if (reader.failed)
		return;
	if (strcmp(buffer_text(name), buffer_text(&thread->name)) != 0) {
		/* A collection may have moved the string meanwhile. */
		if (objects_thread_name(objects, &live, thread->address) != reference)
			return;
		thread->name.size = 0;
		buffer_add_text(&thread->name, buffer_text(name));
	}
	thread->name_reference = reference;
}

static struct java_thread *record_of(struct threads *threads, pid_t tid)
{
	if (MAX(threads->seen.count, threads->listed.count) > MAX_THREADS)
		forget(threads);

	struct java_thread *thread = map_get_pointer(&threads->seen, tid);

	if (!thread) {
		thread = xcalloc(1, sizeof(*thread));
		thread->tid = tid;
		thread->inner_tid = runtime_inner_tid(threads->process, tid);
		map_put_pointer(&threads->seen, tid, thread);
	}
	return thread;
}

static void move(struct threads *threads, struct java_thread *thread, uint64_t address)
{
	thread->address = address;
	thread->name.size = thread->name_reference = thread->misses = 0;
	pthread_mutex_lock(&threads->lock);
	if (address)
		map_put(&threads->addresses, thread->tid, address);
	else
		map_remove(&threads->addresses, thread->tid);
	pthread_mutex_unlock(&threads->lock);
}

const struct java_thread *threads_look(struct threads *threads, pid_t tid)
{
	struct java_thread *thread = record_of(threads, tid);
	struct prefetch *prefetch = &threads->prefetch;

	prefetch_begin(prefetch, &threads->process->live);
	vec_each(range, &thread->footprint)
		prefetch_want(prefetch, range->address, range->size);
	prefetch_fetch(prefetch);
	thread->footprint.count = 0;
	prefetch->log = &thread->footprint;

	uint64_t address = find(threads, thread);

	if (address != thread->address)
		move(threads, thread, address);
	if (address)
		read_name(threads, thread);
	if (thread->footprint.count > MAX_FOOTPRINT)
		vec_deinit(&thread->footprint);
	return thread;
}

uint64_t threads_recall(struct threads *threads, pid_t tid)
{
	pthread_mutex_lock(&threads->lock);

	uint64_t address = map_get(&threads->addresses, tid);

	pthread_mutex_unlock(&threads->lock);
	return address;
}
