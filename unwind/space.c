#include "unwind/space.h"

#include "base/clock.h"
#include "unwind/loader.h"
#include "unwind/pool.h"

struct unwinder *unwinder_create(const struct unwind_options *options, struct notes *notes)
{
	struct unwinder *unwinder = xcalloc(1, sizeof(*unwinder));

	unwinder->options = *options;
	unwinder->commons = (struct host_commons){ .options = &unwinder->options, .notes = notes };
	pthread_mutex_init(&unwinder->commons.lock, NULL);
	unwinder->notes = unwinder->walker.rows.notes = notes;
	unwinder->pool = pool_create(notes);
	return unwinder;
}

void unwinder_destroy(struct unwinder *unwinder)
{
	if (!unwinder)
		return;
	walker_deinit(&unwinder->walker);
	probes_deinit(&unwinder->commons.probes);
	pool_destroy(unwinder->pool);
	free(unwinder);
}

struct space *space_create(struct unwinder *unwinder, pid_t pid)
{
	struct space *space = xcalloc(1, sizeof(*space));

	space->unwinder = unwinder;
	space->pid = pid;
	capture_plan_init(&space->plan);
	host_init(&space->host, &unwinder->commons);
	return space;
}

void space_destroy(struct space *space)
{
	if (!space)
		return;
	for (size_t i = 0; i < SPACE_LAYOUTS; i++)
		layout_release(space->layouts[i]);
	host_deinit(&space->host);
	capture_plan_deinit(&space->plan);
	free(space);
}

static void capture(void *context, struct snapshot *snapshot)
{
	struct space *space = context;

	capture_thread(&space->plan, snapshot, host_bound_stack(&space->host, snapshot));
	host_capture(&space->host, snapshot);
}

struct capture_hook space_capture_hook(struct space *space)
{
	return (struct capture_hook){ capture, space };
}

static bool has_region(const struct layout *layout, const struct region *region)
{
	const struct region *found = layout_find(layout, region->start);

	return found && found->serial == region->serial;
}

static bool has_lost_library(const struct layout *old, const struct layout *new)
{
	vec_each(region, &old->regions) {
		const struct region *now = layout_find(new, region->start);

		if (region->module && !region->is_permanent &&
		    (!now || now->module != region->module))
			return old->image_serial == new->image_serial;
	}
	return false;
}

static bool is_same(const struct layout *old, const struct layout *new)
{
	vec_each(region, &old->regions) {
		if (!has_region(new, region))
			return false;
	}
	return old->image_serial == new->image_serial && old->regions.count == new->regions.count &&
	       old->root_fd == new->root_fd && old->uid == new->uid;
}

/* The first capture in a library should already prove that it was there. */
static void witness_new_libraries(struct space *space, const struct layout *old,
				  const struct layout *new)
{
	vec_each(region, &new->regions) {
		if (region->is_permanent || !region->is_verifiable ||
		    (old && has_region(old, region)))
			continue;
		space_witness(space, region);
		region->found_ns = clock_now_ns(); /* Later snapshots have the witness. */
	}
}

void space_witness(struct space *space, const struct region *region)
{
	const struct fingerprint *print = &region->module->fingerprint;

	capture_plan_add_witness(&space->plan, (struct witness){ region->bias + print->elf_address,
								 print->size, 0 });
}

static void keep_layout(struct space *space, struct layout *layout, size_t index)
{
	struct layout **place = &space->layouts[index];

	layout_release(space->layouts[SPACE_LAYOUTS - 1]);
	memmove(place + 1, place, (SPACE_LAYOUTS - 1 - index) * sizeof(layout));
	*place = layout;
}

bool space_reload(struct space *space, pid_t tid)
{
	struct layout *old = space->layouts[0];
	struct load_request request = { space->unwinder->pool, space->unwinder->notes, space->pid,
					tid, old };
	int64_t start_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
	area_list areas = { 0 };

	space->loaded_ns = clock_now_ns();

	struct layout *new = loader_load(&request, &areas);

	space->load_cost_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns;
	if (!new)
		return false;
	capture_plan_set_maps(&space->plan, new->image.key, &areas);
	if (old && is_same(old, new)) {
		layout_release(new);
		return false;
	}
	if (old && has_lost_library(old, new))
		space->unloaded_ns = space->loaded_ns;
	witness_new_libraries(space, old, new);
	keep_layout(space, new, 0);
	return true;
}

struct layout *space_load_late(struct space *space, const struct snapshot *snapshot)
{
	struct image image;
	AUTO_FREE char *maps = capture_maps(snapshot, &image);
	const struct layout *newest = space->layouts[0];
	struct load_request request = { space->unwinder->pool, NULL, space->pid, 0, newest };

	if (!maps)
		return NULL;

	/* The process may have gone on to a later image, which stays the newest. */
	size_t index =
		newest && newest->image.key != image.key && space->loaded_ns > snapshot->time_ns;

	if (index && space->layouts[1] && space->layouts[1]->image.key == image.key)
		request.earlier = space->layouts[1];
	keep_layout(space, loader_load_late(&request, &image, maps, snapshot->time_ns), index);
	return space->layouts[index];
}

void space_load(struct space *space)
{
	space_reload(space, space->pid);
	host_update(&space->host, space->layouts[0], true);
}
