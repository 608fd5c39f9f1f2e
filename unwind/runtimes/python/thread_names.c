#include "unwind/runtimes/python/thread_names.h"

#include "base/clock.h"
#include "base/text.h"
#include "unwind/runtimes/python/landmarks.h"

#define KEEP_NS NS_PER_S
#define RETRY_NS (50 * NS_PER_MS)

enum {
	MAX_NAMES = 16384,
	MAX_EAGER_LOOKS = 32,
	REST_FACTOR = 100, /* Looking for a name in vain takes at most 1% of the time. */
};

struct thread_name {
	uint64_t pthread, serial;
	uint64_t slot, string; /* Where its Thread keeps the name, and what was there. */
	int64_t expires_ns;
	uint64_t eager_looks;
	struct buffer text;
};

static void forget_all(struct thread_names *names)
{
	map_each(slot, &names->by_tid) {
		buffer_deinit(&((struct thread_name *)slot->pointer)->text);
		free(slot->pointer);
	}
	map_deinit(&names->by_tid);
}

void thread_names_deinit(struct thread_names *names)
{
	forget_all(names);
	prefetch_deinit(&names->prefetch);
}

static bool has_greenlets(const struct layout *layout)
{
	vec_each(region, &layout->regions) {
		if (landmarks_is_greenlet(region))
			return true;
	}
	return false;
}

static uint64_t find_thread(struct thread_names *names, struct reader *reader,
			    const struct runtime_walk *walk)
{
	const struct python_capture *capture = walk->captured;
	uint64_t threading =
		import_find(&names->threading, reader, capture->interpreter, "threading");
	entry_list entries = { 0 };
	uint64_t thread = 0;

	/* The keys are the pthread_t values, and such a number is its own hash. */
	dict_read(reader, module_get(reader, threading, "_active"), &entries);
	vec_each(entry, &entries) {
		if (entry->hash == capture->pthread)
			thread = entry->value;
	}
	vec_deinit(&entries);
	/* gevent makes the keys those of greenlets. */
	if (!thread && walk->snapshot->tid == walk->process->pid &&
	    has_greenlets(walk->process->layout))
		thread = module_get(reader, threading, "_main_thread");
	return thread;
}

/* A thread that has ended hands the memory of its Thread, and later its pthread_t, to the next. */
static bool still_has(struct thread_names *names, const struct python_binary *binary,
		      const struct runtime_walk *walk, uint64_t thread)
{
	const struct python_capture *capture = walk->captured;
	struct reader reader = reader_of(binary, &names->prefetch.memory);
	struct reader live = reader_of(binary, &walk->process->live.memory);

	prefetch_begin(&names->prefetch, &walk->process->live);
	return find_thread(names, &reader, walk) == thread &&
	       read_int(&live, capture->tid_address) == capture->inner_tid;
}

static void look_up(struct thread_names *names, const struct python_binary *binary,
		    const struct runtime_walk *walk, struct thread_name *name)
{
	AUTO(buffer_deinit) struct buffer text = { 0 };
	struct reader reader = reader_of(binary, &names->prefetch.memory);
	int64_t start_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);

	prefetch_begin(&names->prefetch, &walk->process->live);

	uint64_t thread = find_thread(names, &reader, walk);

	name->slot = object_attribute_slot(&reader, thread, "_name");
	name->string = read_word(&reader, name->slot);
	/* Python makes up "Dummy-N" for a thread that it did not start; the kernel's name is
	 * better. */
	if (object_type(&reader, name->string) == binary->string_type &&
	    string_add(&reader, name->string, &text) &&
	    !text_starts_with(buffer_text(&text), "Dummy-") &&
	    strcmp(buffer_text(&text), buffer_text(&name->text)) != 0 &&
	    still_has(names, binary, walk, thread)) {
		name->text.size = 0;
		buffer_add(&name->text, text.bytes, text.size);
	}

	int64_t cost_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns;

	name->expires_ns =
		clock_now_ns() + MAX(name->slot ? KEEP_NS : RETRY_NS, REST_FACTOR * cost_ns);
}

static struct thread_name *name_of(struct thread_names *names, pid_t tid,
				   const struct python_capture *capture)
{
	struct thread_name *name = map_get_pointer(&names->by_tid, tid);

	if (!name) {
		if (names->by_tid.count >= MAX_NAMES)
			forget_all(names);
		name = xcalloc(1, sizeof(*name));
		map_put_pointer(&names->by_tid, tid, name);
	}
	if (name->pthread != capture->pthread || name->serial != capture->serial) {
		/* A thread of C's gets a new state for each call, which must not cost a search. */
		int64_t expires_ns = name->slot ? 0 : name->expires_ns;

		buffer_deinit(&name->text);
		*name = (struct thread_name){ .pthread = capture->pthread,
					      .serial = capture->serial,
					      .expires_ns = expires_ns };
	}
	return name;
}

void thread_names_add(struct thread_names *names, const struct python_binary *binary,
		      struct runtime_walk *walk, struct buffer *out)
{
	const struct python_capture *capture = walk->captured;

	if (!capture || !capture->pthread)
		return;

	struct thread_name *name = name_of(names, walk->snapshot->tid, capture);
	struct reader reader = reader_of(binary, &walk->process->live.memory);
	bool is_renamed = name->slot && read_word(&reader, name->slot) != name->string;

	/* A new thread enters itself in the list after it has begun, and may then sleep for long.
	 */
	if (is_renamed || clock_now_ns() > name->expires_ns ||
	    (!name->slot && walk->snapshot->asleep && name->eager_looks++ < MAX_EAGER_LOOKS))
		look_up(names, binary, walk, name);
	buffer_add(out, name->text.bytes, name->text.size);
}
