#include "unwind/runtimes/frame_names.h"

#include "base/text.h"
#include "unwind/runtimes/runtime.h"

enum {
	MAX_CACHED = 1 << 17,
	VERDICT_HIDDEN = 1,
	VERDICT_VISIBLE,
};

static struct function function_of(const struct raw_stack *stack, const struct raw_frame *frame)
{
	const char *name = stack->texts.bytes + frame->text_offset;

	return (struct function){ .name = name,
				  .file = name + strlen(name) + 1,
				  .start_line = frame->start_line };
}

static uint64_t hash_frame(const struct raw_stack *stack, const struct raw_frame *frame)
{
	struct function function = function_of(stack, frame);
	uint64_t hash =
		hash_bytes(function.name, function.file - function.name + strlen(function.file));

	return hash_combine(hash, (uint64_t)frame->start_line << 32 | (uint32_t)frame->line);
}

static const struct location *locate(struct frame_names *names, struct catalog *catalog,
				     const struct raw_stack *stack, const struct raw_frame *first,
				     const struct raw_frame *last)
{
	AUTO_FREE char *path = xasprintf(MAPPING_LANGUAGE_PREFIX "%s]", first->runtime->name);

	names->lines.count = 0;
	for (const struct raw_frame *frame = first; frame <= last; frame++) {
		struct function function = function_of(stack, frame);

		vec_push(&names->lines,
			 (struct line){ catalog_function(catalog, &function), frame->line });
	}
	/* It has no address, so that a line is one location however often it is compiled. */
	return catalog_location(catalog,
				catalog_mapping(catalog, &(struct mapping){ .path = path }), 0,
				names->lines.items, names->lines.count);
}

const struct location *frame_names_locate(struct frame_names *names, struct catalog *catalog,
					  const struct raw_stack *stack, size_t *index)
{
	const struct raw_frame *first = &stack->frames.items[*index], *last = first;
	uint64_t key = hash_combine(hash_frame(stack, first), (uintptr_t)first->runtime);

	while (last->is_inlined && last < &vec_last(&stack->frames) && last[1].is_named)
		key = hash_combine(key, hash_frame(stack, ++last));
	*index += last - first;

	const struct location *location = map_get_pointer(&names->locations, key);

	if (location)
		return location;
	if (names->locations.count >= MAX_CACHED)
		map_clear(&names->locations);
	location = locate(names, catalog, stack, first, last);
	map_put_pointer(&names->locations, key, location);
	return location;
}

bool frame_names_hides(struct frame_names *names, const struct raw_frame *frame,
		       const struct location *location)
{
	if (!frame->is_plumbing)
		return false;

	uint64_t verdict = map_get(&names->verdicts, location->digest);

	if (!verdict) {
		if (names->verdicts.count >= MAX_CACHED)
			map_clear(&names->verdicts);
		verdict =
			text_matches_any(location_name(location), frame->runtime->visible_plumbing)
				? VERDICT_VISIBLE
				: VERDICT_HIDDEN;
		map_put(&names->verdicts, location->digest, verdict);
	}
	return verdict == VERDICT_HIDDEN;
}

void frame_names_deinit(struct frame_names *names)
{
	map_deinit(&names->locations);
	map_deinit(&names->verdicts);
	vec_deinit(&names->lines);
}
