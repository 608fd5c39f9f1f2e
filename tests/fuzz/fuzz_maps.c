/* The text of /proc/PID/maps, and what is made of it. */
#include "unwind/layout.h"
#include "unwind/pool.h"
#include "unwind/stack_bounds.h"

static struct module *find_nothing(__attribute__((unused)) struct module_finder *finder,
				   __attribute__((unused)) const struct maps_entry *entry)
{
	return NULL;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_FREE char *text = xstrndup((const char *)data, size);
	AUTO(stack_bounds_deinit) struct stack_bounds bounds = { 0 };
	struct pool *pool = pool_create(NULL);
	struct layout *layout = layout_create(pool, &(struct image){ .key = 1 });
	maps_list maps = { 0 };

	maps_parse(text, &maps);
	layout_fill(layout, &maps, NULL, &(struct module_finder){ find_nothing });
	areas_from_maps(&maps, &bounds.mapped);
	vec_each(entry, &maps) {
		struct stack_extent extent = stack_bounds_extent(&bounds, entry->start, 0, false);

		if (!layout_find(layout, entry->limit - 1) == entry->executable ||
		    extent.limit - entry->start > STACK_MAX_BYTES)
			abort();
		stack_bounds_learn(&bounds, entry->file_offset, entry->inode);
		stack_bounds_widen(&bounds, entry->start, entry->inode);
	}
	vec_deinit(&maps);
	layout_release(layout);
	pool_destroy(pool);
	return 0;
}
