#include "unwind/presence.h"

#include "base/clock.h"
#include "unwind/snapshot_memory.h"

#define RESTLESS_NS (2 * NS_PER_S) /* After a library has gone, more may come and go. */

bool presence_image_is_gone(const struct snapshot *snapshot)
{
	struct image image;

	return !(image_read(snapshot->tid, &image) || image_read(snapshot->pid, &image)) ||
	       image.key != capture_image_key(snapshot);
}

static enum presence ask_witness(const struct snapshot *snapshot, const struct region *region)
{
	struct snapshot_memory copy = snapshot_memory_of(snapshot);

	/* A witness that could not be read shows that nothing was there. */
	vec_each(chunk, &snapshot->chunks) {
		if (!chunk->size &&
		    chunk->address == region->bias + region->module->fingerprint.elf_address)
			return PRESENCE_REFUTED;
	}
	return module_presence(region->module, region->bias, &copy.memory);
}

static enum presence ask_copied_maps(const struct snapshot *snapshot, const struct region *region)
{
	struct image image;
	AUTO_FREE char *text = capture_maps(snapshot, &image);
	maps_list maps = { 0 };
	enum presence presence = text ? PRESENCE_REFUTED : PRESENCE_UNKNOWN;

	maps_parse(text, &maps);
	vec_each(entry, &maps) {
		if (entry->start == region->start && entry->file_offset == region->file_offset &&
		    entry->inode == region->inode && entry->device == region->device)
			presence = PRESENCE_CONFIRMED;
	}
	vec_deinit(&maps);
	return presence;
}

/* A library that is there now, in a process that is not seen to unload any, was there then. */
static bool is_likely(struct space *space, const struct snapshot *snapshot,
		      const struct region *region)
{
	struct live_memory live = live_memory_of(snapshot->tid);
	bool was_known = region->is_original || region->found_ns <= snapshot->time_ns;

	if (space->unloaded_ns && snapshot->time_ns < space->unloaded_ns + RESTLESS_NS &&
	    region->found_ns > space->unloaded_ns - RESTLESS_NS)
		return false;
	/* A sleeping thread has probably not moved, and will not be captured again until it has. */
	if (!was_known && !snapshot->asleep)
		return false;

	enum presence now = module_presence(region->module, region->bias, &live.memory);

	if (now == PRESENCE_UNKNOWN) { /* The thread may have ended. */
		live.tid = snapshot->pid;
		now = module_presence(region->module, region->bias, &live.memory);
	}
	if (now == PRESENCE_CONFIRMED)
		return true;
	/* An image that is gone cannot be asked, and nothing speaks against what was seen of it. */
	if (presence_image_is_gone(snapshot))
		return was_known;
	if (now == PRESENCE_REFUTED)
		space->unloaded_ns = clock_now_ns();
	return false;
}

bool presence_check(struct space *space, const struct snapshot *snapshot,
		    const struct region *region)
{
	if (!region->is_verifiable)
		return true;
	space_witness(space, region);

	enum presence then = ask_witness(snapshot, region) ?: ask_copied_maps(snapshot, region);

	if (then == PRESENCE_REFUTED)
		space->unloaded_ns = clock_now_ns();
	return then ? then == PRESENCE_CONFIRMED : is_likely(space, snapshot, region);
}
