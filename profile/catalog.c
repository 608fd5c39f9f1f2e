#include "profile/catalog.h"

#include "base/text.h"

const char *catalog_text(struct catalog *catalog, const char *text)
{
	AUTO(buffer_deinit) struct buffer repaired = { 0 };
	size_t size = text ? strlen(text) : 0;

	if (!size)
		return "";
	if (utf8_is_valid(text, size))
		return intern_text(&catalog->strings, text);
	text_add_repaired(&repaired, text, size);
	return intern_text(&catalog->strings, buffer_text(&repaired));
}

static uint64_t digest_of(const uint64_t *parts, size_t count)
{
	uint64_t digest = 0;

	while (count--)
		digest = hash_combine(digest, *parts++);
	return digest;
}

const struct mapping *catalog_mapping(struct catalog *catalog, const struct mapping *wanted)
{
	struct mapping mapping = *wanted;

	mapping.path = catalog_text(catalog, wanted->path);
	mapping.build_id = catalog_text(catalog, wanted->build_id);

	uint64_t parts[] = { mapping.start, mapping.limit, mapping.file_offset,
			     hash_text(mapping.path), hash_text(mapping.build_id) };

	mapping.digest = digest_of(parts, ARRAY_SIZE(parts));
	mapping.index = catalog->mappings.count;

	const struct mapping *kept = map_get_pointer(&catalog->mappings_by_digest, mapping.digest);

	if (!kept) {
		kept = arena_copy(&catalog->arena, &mapping, sizeof(mapping));
		vec_push(&catalog->mappings, kept);
		map_put_pointer(&catalog->mappings_by_digest, mapping.digest, kept);
	}
	return kept;
}

const struct function *catalog_function(struct catalog *catalog, const struct function *wanted)
{
	struct function function = *wanted;

	function.name = catalog_text(catalog, wanted->name);
	function.system_name = catalog_text(catalog, wanted->system_name);
	function.file = catalog_text(catalog, wanted->file);

	uint64_t parts[] = { hash_text(function.name), hash_text(function.system_name),
			     hash_text(function.file), function.start_line };

	function.digest = digest_of(parts, ARRAY_SIZE(parts));
	function.index = catalog->functions.count;

	const struct function *kept =
		map_get_pointer(&catalog->functions_by_digest, function.digest);

	if (!kept) {
		kept = arena_copy(&catalog->arena, &function, sizeof(function));
		vec_push(&catalog->functions, kept);
		map_put_pointer(&catalog->functions_by_digest, function.digest, kept);
	}
	return kept;
}

static enum frame_kind kind_in(const struct mapping *mapping)
{
	if (!mapping)
		return FRAME_NATIVE;
	if (text_starts_with(mapping->path, MAPPING_LANGUAGE_PREFIX))
		return FRAME_LANGUAGE;
	/* perf and Parca write "[kernel.kallsyms]". */
	return text_starts_with(mapping->path, "[kernel") ? FRAME_KERNEL : FRAME_NATIVE;
}

const struct location *catalog_location(struct catalog *catalog, const struct mapping *mapping,
					uint64_t address, const struct line *lines,
					size_t line_count)
{
	uint64_t digest = hash_combine(mapping ? mapping->digest : 0, address);

	for (size_t i = 0; i < line_count; i++)
		digest = hash_combine(hash_combine(digest, lines[i].function->digest),
				      lines[i].number);

	struct location *location = map_get_pointer(&catalog->locations_by_digest, digest);

	if (location)
		return location;
	location = arena_alloc(&catalog->arena, sizeof(*location) + line_count * sizeof(*lines));
	*location = (struct location){
		.mapping = mapping,
		.address = address,
		.kind = kind_in(mapping),
		.index = catalog->locations.count,
		.digest = digest,
		.line_count = line_count,
	};
	memcpy(location->lines, lines, line_count * sizeof(*lines));
	vec_push(&catalog->locations, location);
	map_put_pointer(&catalog->locations_by_digest, digest, location);
	return location;
}

const struct location *catalog_named(struct catalog *catalog, const char *name,
				     const char *mapping_path)
{
	struct line line = { .function = catalog_function(catalog,
							  &(struct function){ .name = name }) };
	const struct mapping *mapping = NULL;

	if (mapping_path)
		mapping = catalog_mapping(catalog, &(struct mapping){ .path = mapping_path });
	return catalog_location(catalog, mapping, 0, &line, 1);
}

const struct location *catalog_adopt(struct catalog *catalog, const struct location *foreign)
{
	const struct location *own =
		map_get_pointer(&catalog->locations_by_digest, foreign->digest);

	if (own)
		return own;

	AUTO_FREE struct line *lines =
		xmemdup(foreign->lines, foreign->line_count * sizeof(*lines));

	for (size_t i = 0; i < foreign->line_count; i++)
		lines[i].function = catalog_function(catalog, lines[i].function);
	return catalog_location(
		catalog, foreign->mapping ? catalog_mapping(catalog, foreign->mapping) : NULL,
		foreign->address, lines, foreign->line_count);
}

size_t catalog_size_bytes(const struct catalog *catalog)
{
	size_t slots = catalog->mappings_by_digest.capacity +
		       catalog->functions_by_digest.capacity +
		       catalog->locations_by_digest.capacity;
	size_t pointers = catalog->mappings.capacity + catalog->functions.capacity +
			  catalog->locations.capacity;

	return catalog->arena.size_bytes + intern_size_bytes(&catalog->strings) +
	       slots * sizeof(struct map_slot) + pointers * sizeof(void *);
}

void catalog_deinit(struct catalog *catalog)
{
	vec_deinit(&catalog->mappings);
	vec_deinit(&catalog->functions);
	vec_deinit(&catalog->locations);
	map_deinit(&catalog->mappings_by_digest);
	map_deinit(&catalog->functions_by_digest);
	map_deinit(&catalog->locations_by_digest);
	intern_deinit(&catalog->strings);
	arena_deinit(&catalog->arena);
}
