#include "unwind/capture.h"

#include <fcntl.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/proc.h"
#include "unwind/machine.h"
#include "unwind/snapshot_memory.h"

enum {
	FIRST_READ_BYTES = 128 << 10, /* Of a stack whose end is a guess. */
	MAX_PIECES = CAPTURE_MAX_WITNESSES + 2,
	MAX_SIGNAL_STACKS = 3,
	MAX_WITNESS_MISSES = 256,
	MAX_MAPS_COPIES = 12,
	MAX_MAPS_BYTES = 12 << 10,
};

/* The chunk that holds a struct image and the maps' text. No memory of a process is there. */
#define MAPS_CHUNK_ADDRESS (UINT64_C(1) << 63)

struct orders {
	struct stack_extent stack;
	struct witness_list witnesses;
	bool has_signal_stacks, has_started;
};

void capture_plan_init(struct capture_plan *plan)
{
	*plan = (struct capture_plan){ 0 };
	pthread_mutex_init(&plan->lock, NULL);
}

void capture_plan_deinit(struct capture_plan *plan)
{
	stack_bounds_deinit(&plan->bounds);
	pthread_mutex_destroy(&plan->lock);
}

void capture_plan_set_maps(struct capture_plan *plan, uint64_t image_key, area_list *areas)
{
	struct stack_bounds old = { 0 };

	pthread_mutex_lock(&plan->lock);
	old.mapped = plan->bounds.mapped;
	if (plan->image_key != image_key) {
		old = plan->bounds;
		plan->bounds = (struct stack_bounds){ 0 };
		plan->witnesses.count = 0;
		plan->has_started = false;
		plan->image_key = image_key;
	}
	plan->bounds.mapped = *areas;
	pthread_mutex_unlock(&plan->lock);
	*areas = (area_list){ 0 };
	stack_bounds_deinit(&old);
}

void capture_plan_add_witness(struct capture_plan *plan, struct witness witness)
{
	struct witness_list *list = &plan->witnesses;
	size_t place = 0;

	pthread_mutex_lock(&plan->lock);
	while (place < list->count && list->items[place].address != witness.address)
		place++;
	if (place < list->count)
		witness.size = MAX(witness.size, list->items[place].size);
	else if (list->count < CAPTURE_MAX_WITNESSES)
		list->count++;
	else
		place--;
	memmove(list->items + 1, list->items, place * sizeof(witness));
	list->items[0] = witness;
	pthread_mutex_unlock(&plan->lock);
}

/* Each miss costs a system call, so a library that has gone for good must not stay listed. */
static void count_miss(struct capture_plan *plan, uint64_t address)
{
	struct witness_list *list = &plan->witnesses;

	pthread_mutex_lock(&plan->lock);
	for (size_t i = 0; i < list->count; i++) {
		if (list->items[i].address == address &&
		    ++list->items[i].misses == MAX_WITNESS_MISSES)
			list->items[i] = list->items[--list->count];
	}
	pthread_mutex_unlock(&plan->lock);
}

static struct orders get_orders(struct capture_plan *plan, const struct snapshot *snapshot,
				uint64_t sp)
{
	static const struct stack_bounds nothing;
	struct orders orders;

	pthread_mutex_lock(&plan->lock);

	bool is_current = plan->image_key == plan->seen.key;
	const struct stack_bounds *bounds = is_current ? &plan->bounds : &nothing;

	orders.stack = stack_bounds_extent(bounds, sp, snapshot->thread_pointer, snapshot->asleep);
	orders.has_signal_stacks = bounds->has_signal_stacks;
	orders.witnesses = plan->witnesses;
	orders.has_started = is_current && plan->has_started;
	pthread_mutex_unlock(&plan->lock);
	if (!is_current)
		orders.witnesses.count = 0;
	return orders;
}

/* Appends a chunk for each piece, with as much of it as can be read. */
static void copy_pieces(struct snapshot *snapshot, const struct iovec *pieces, size_t count)
{
	while (count) {
		struct iovec local = { 0 };

		for (size_t i = 0; i < count; i++)
			local.iov_len += pieces[i].iov_len;
		local.iov_base = buffer_reserve(&snapshot->bytes, local.iov_len);

		ssize_t got = process_vm_readv(snapshot->tid, &local, 1, pieces, count, 0);
		size_t left = MAX(got, 0);

		/* The kernel gives up at the first fault, so later pieces need another call. */
		for (bool whole = true; count && whole; pieces++, count--) {
			size_t size = MIN(left, pieces->iov_len);

			vec_push(&snapshot->chunks,
				 (struct snapshot_chunk){ (uintptr_t)pieces->iov_base,
							  snapshot->bytes.size, size });
			snapshot->bytes.size += size;
			left -= size;
			whole = size == pieces->iov_len;
		}
	}
}

static struct iovec piece_at(uint64_t address, size_t size)
{
	return (struct iovec){ (void *)(uintptr_t)address, size };
}

/*
 * Copies `extras` and then the stack, which becomes the last chunk. Where the end is a guess it
 * reads in growing steps, so that the buffer is never much larger than what is there.
 */
static void copy_stack(struct snapshot *snapshot, uint64_t sp, struct stack_extent extent,
		       struct iovec *pieces, size_t extras)
{
	struct live_memory live = live_memory_of(snapshot->tid);
	uint64_t start = sp - MIN(sp, snapshot->arch->red_zone_bytes);
	uint64_t wanted = extent.limit - start;
	size_t asked = extent.is_walked ? wanted : MIN(wanted, FIRST_READ_BYTES);

	pieces[extras] = piece_at(start, asked);
	copy_pieces(snapshot, pieces, extras + 1);

	struct snapshot_chunk *stack = &vec_last(&snapshot->chunks);

	if (!stack->size) { /* The red zone may reach into a guard page. */
		stack->address = sp;
		wanted = extent.limit - sp;
		asked = 0;
	}
	while (stack->size == asked && asked < wanted) {
		size_t more = MIN(wanted - asked, MAX(asked, FIRST_READ_BYTES));
		size_t got = live.memory.read(&live.memory, stack->address + asked,
					      buffer_reserve(&snapshot->bytes, more), more);

		snapshot->bytes.size += got;
		stack->size += got;
		asked += more;
	}
}

/* Returns false if the process no longer runs the image that was seen last. */
static bool copy_first_stack(struct capture_plan *plan, struct snapshot *snapshot,
			     const struct orders *orders)
{
	struct iovec pieces[MAX_PIECES] = { piece_at(plan->seen.random_address,
						     IMAGE_RANDOM_BYTES) };
	size_t count = 1;

	for (size_t i = 0; i < orders->witnesses.count; i++)
		pieces[count++] = piece_at(orders->witnesses.items[i].address,
					   orders->witnesses.items[i].size);
	snapshot->chunks.count = snapshot->bytes.size = 0;
	copy_stack(snapshot, snapshot_sp(snapshot), orders->stack, pieces, count);

	for (size_t i = 1; i < count; i++) {
		if (!snapshot->chunks.items[i].size)
			count_miss(plan, snapshot->chunks.items[i].address);
	}

	struct snapshot_chunk random = snapshot->chunks.items[0];

	vec_swap_remove(&snapshot->chunks, 0);
	return random.size == IMAGE_RANDOM_BYTES &&
	       image_key(random.address, snapshot->bytes.bytes) == plan->seen.key;
}

/* A handler on an alternate stack interrupted code on another, which will not wait for us. */
static void copy_interrupted_stacks(struct capture_plan *plan, struct snapshot *snapshot,
				    struct orders orders)
{
	struct snapshot_chunk stack = snapshot->chunks.items[0];
	struct iovec piece;
	uint64_t sp = snapshot_sp(snapshot);

	for (int i = 0; i < MAX_SIGNAL_STACKS; i++) {
		if ((orders.stack.is_walked && !orders.has_signal_stacks) ||
		    !machine_find_interrupted_sp(snapshot, &stack, sp, &sp))
			return;
		orders = get_orders(plan, snapshot, sp);
		copy_stack(snapshot, sp, orders.stack, &piece, 0);
		stack = vec_last(&snapshot->chunks);
	}
}

static bool look_at_image(struct capture_plan *plan, pid_t tid)
{
	struct image image;

	if (!image_read(tid, &image))
		return false;
	plan->seen = image;
	plan->maps_copies_left = MAX_MAPS_COPIES;
	return true;
}

static void copy_maps(struct capture_plan *plan, struct snapshot *snapshot)
{
	AUTO_CLOSE int fd = proc_open(snapshot->tid, "maps", O_RDONLY);
	char *room = buffer_reserve(&snapshot->bytes, MAX_MAPS_BYTES);
	size_t size = sizeof(plan->seen);
	ssize_t got = 1;
	struct image after;

	memcpy(room, &plan->seen, size);
	while (size < MAX_MAPS_BYTES && (got = read(fd, room + size, MAX_MAPS_BYTES - size)) > 0)
		size += got;
	plan->maps_copies_left = got ? 0 : plan->maps_copies_left - 1;
	/* A thread that was not stopped may have gone on to exit or exec. */
	if (got || (snapshot->asleep &&
		    !(image_read(snapshot->tid, &after) && after.key == plan->seen.key)))
		return;
	vec_push(&snapshot->chunks,
		 (struct snapshot_chunk){ MAPS_CHUNK_ADDRESS, snapshot->bytes.size, size });
	snapshot->bytes.size += size;
}

char *capture_maps(const struct snapshot *snapshot, struct image *image_out)
{
	const struct snapshot_chunk *chunk = snapshot_chunk_at(snapshot, MAPS_CHUNK_ADDRESS);

	if (!chunk)
		return NULL;

	const char *bytes = snapshot->bytes.bytes + chunk->offset;

	memcpy(image_out, bytes, sizeof(*image_out));
	return xstrndup(bytes + sizeof(*image_out), chunk->size - sizeof(*image_out));
}

void capture_thread(struct capture_plan *plan, struct snapshot *snapshot, uint64_t stack_limit)
{
	if (!plan->seen.key && !look_at_image(plan, snapshot->tid))
		return;

	struct orders orders = get_orders(plan, snapshot, snapshot_sp(snapshot));

	if (stack_limit && stack_limit - snapshot_sp(snapshot) <= STACK_MAX_BYTES)
		orders.stack = (struct stack_extent){ stack_limit, true };
	if (!copy_first_stack(plan, snapshot, &orders)) {
		if (!look_at_image(plan, snapshot->tid))
			return;
		orders = get_orders(plan, snapshot, snapshot_sp(snapshot));
		if (!copy_first_stack(plan, snapshot, &orders))
			return;
	}
	copy_interrupted_stacks(plan, snapshot, orders);
	if (!orders.has_started && plan->maps_copies_left)
		copy_maps(plan, snapshot);
	buffer_add(&snapshot->extra, &plan->seen.key, sizeof(plan->seen.key));
}

uint64_t capture_image_key(const struct snapshot *snapshot)
{
	uint64_t key = 0;

	if (snapshot->extra.size >= sizeof(key))
		memcpy(&key, snapshot->extra.bytes, sizeof(key));
	return key;
}
