#include "unwind/stack_bounds.h"

enum {
	MAX_GUARD_BYTES = 1 << 20,
	MAX_WALKED = 16384,
	ROOT_FRAME_BYTES = 1024, /* Also holds the registers in a signal frame. */
	GUESS_MARGIN_BYTES = 8 << 10,
	FIRST_WINDOW_BYTES = 128 << 10,
	SLEEPER_DOUBLINGS = 3,
	MAX_DOUBLINGS = 8,
};

void areas_from_maps(const maps_list *maps, area_list *areas_out)
{
	const struct maps_entry *below = NULL;

	vec_each(entry, maps) {
		struct area area = { entry->start, entry->limit, entry->writable, false };

		if (strcmp(entry->path, "[stack]") == 0) {
			/* It grows down without our knowing. */
			area.start -= MIN(area.start - (below ? below->limit : 0), STACK_MAX_BYTES);
			area.is_stack = true;
		} else if (below && below->limit == entry->start) {
			area.is_stack = !below->readable && !below->inode && !entry->inode &&
					below->limit - below->start <= MAX_GUARD_BYTES;
		}
		vec_push(areas_out, area);
		below = entry;
	}
}

/* The first area that ends above `address`, or NULL. */
static struct area *area_above(const area_list *areas, uint64_t address)
{
	struct area *found = NULL;

	for (size_t low = 0, high = areas->count; low < high;) {
		size_t middle = (low + high) / 2;

		if (areas->items[middle].limit > address)
			found = &areas->items[high = middle];
		else
			low = middle + 1;
	}
	return found;
}

static struct area *area_at(const area_list *areas, uint64_t address)
{
	struct area *area = area_above(areas, address);

	return area && area->start <= address ? area : NULL;
}

bool stack_bounds_is_mapped(const struct stack_bounds *bounds, uint64_t sp)
{
	const struct area *area = area_at(&bounds->mapped, sp);

	return area && area->is_writable;
}

static uint64_t window_bytes(const struct stack_bounds *bounds, bool asleep)
{
	unsigned doublings = MAX(bounds->window_doublings, asleep ? SLEEPER_DOUBLINGS : 0);

	return (uint64_t)FIRST_WINDOW_BYTES << doublings;
}

struct stack_extent stack_bounds_extent(const struct stack_bounds *bounds, uint64_t sp,
					uint64_t thread_pointer, bool asleep)
{
	const struct area *walked = area_at(&bounds->walked, sp);

	if (walked)
		return (struct stack_extent){ sp + MIN(walked->limit - sp, STACK_MAX_BYTES), true };

	const struct area *mapped = area_above(&bounds->mapped, sp);
	bool is_known = stack_bounds_is_mapped(bounds, sp);
	uint64_t size = STACK_MAX_BYTES;

	if (mapped && (is_known || mapped->start > sp))
		size = MIN(size, (is_known ? mapped->limit : mapped->start) - sp);
	/* glibc and musl put a thread's own data just above its stack. */
	if (thread_pointer > sp && thread_pointer - sp <= size)
		size = thread_pointer - sp;
	else if (is_known && mapped && !mapped->is_stack)
		size = MIN(size, window_bytes(bounds, asleep));
	return (struct stack_extent){ sp + size, false };
}

/* Puts `area` in the place of all that it overlaps. */
static void replace(area_list *areas, struct area area)
{
	const struct area *above = area_above(areas, area.start);
	size_t first = above ? (size_t)(above - areas->items) : areas->count, end = first;

	while (end < areas->count && areas->items[end].start < area.limit)
		end++;
	vec_reserve(areas, areas->count + 1);
	memmove(areas->items + first + 1, areas->items + end, (areas->count - end) * sizeof(area));
	areas->items[first] = area;
	areas->count += first + 1 - end;
}

void stack_bounds_learn(struct stack_bounds *bounds, uint64_t sp, uint64_t root_sp)
{
	struct area area = { .start = sp, .limit = root_sp + ROOT_FRAME_BYTES };
	const struct area *known = area_at(&bounds->walked, sp);

	/* A coroutine's stack may lie inside a frame of a thread's, which must stay whole. */
	if (area.limit <= sp ||
	    (known && known->limit >= area.limit && known->limit - area.limit < FIRST_WINDOW_BYTES))
		return;
	if (known) {
		const struct area *mapped = area_at(&bounds->mapped, sp);

		if (known->limit > area.limit && mapped && mapped->is_stack)
			return;
	}
	if (bounds->walked.count == MAX_WALKED)
		bounds->walked.count = 0;
	replace(&bounds->walked, area);
}

void stack_bounds_guess(struct stack_bounds *bounds, uint64_t sp, uint64_t last_sp)
{
	const struct area *mapped = area_at(&bounds->mapped, sp);
	const struct area *above = area_above(&bounds->walked, sp);
	uint64_t top = last_sp + GUESS_MARGIN_BYTES;

	if (!mapped || mapped->is_stack || (above && above->start <= sp))
		return;
	/* What is known of this stack's upper part, or of the next stack, must not shrink. */
	if (above && above->start <= last_sp)
		top = MAX(top, above->limit - ROOT_FRAME_BYTES);
	else if (above)
		top = MIN(top, MAX(last_sp, above->start - ROOT_FRAME_BYTES));
	stack_bounds_learn(bounds, sp, top);
}

void stack_bounds_widen(struct stack_bounds *bounds, uint64_t sp, uint64_t copied_bytes)
{
	area_list *walked = &bounds->walked;
	struct area *stale = area_at(walked, sp);

	if (stale) {
		walked->count--;
		memmove(stale, stale + 1, (walked->items + walked->count - stale) * sizeof(*stale));
	} else if (copied_bytes >= window_bytes(bounds, false)) {
		bounds->window_doublings = MIN(bounds->window_doublings + 2, MAX_DOUBLINGS);
	}
}

void stack_bounds_deinit(struct stack_bounds *bounds)
{
	vec_deinit(&bounds->mapped);
	vec_deinit(&bounds->walked);
	*bounds = (struct stack_bounds){ 0 };
}
