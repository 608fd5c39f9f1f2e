#include "unwind/symbols/perf_map.h"

#include <ctype.h>
#include <errno.h>

/*
 * Lines keep coming, so they are hashed instead of sorted. An entry is in the bucket of its start,
 * on the first level whose buckets are as large as it is; it reaches at most into the next bucket.
 */
enum {
	FIRST_LEVEL_BITS = 8,
	BITS_PER_LEVEL = 4,
	LAST_LEVEL_BITS = 32,
	CHAIN_MAX = 1 << 16,
	LINE_MAX_BYTES = 4096, /* The rest of a name is dropped. */
};

static uint64_t bucket_key(uint64_t address, unsigned bits)
{
	return (address >> bits << bits) + bits;
}

static void add_entry(struct perf_map *map, struct perf_map_entry entry)
{
	unsigned bits = FIRST_LEVEL_BITS;

	while (entry.size > UINT64_C(1) << bits)
		bits += BITS_PER_LEVEL;

	uint64_t key = bucket_key(entry.start, bits);

	entry.older = map_get(&map->buckets, key);
	vec_push(&map->entries, entry);
	map_put(&map->buckets, key, map->entries.count);
}

/* A hexadecimal number, with or without "0x", and the blanks after it. */
static bool take_number(char **text, uint64_t *number_out)
{
	if (!isxdigit((unsigned char)**text))
		return false;
	errno = 0;
	*number_out = strtoull(*text, text, 16);

	size_t blanks = strspn(*text, " \t");

	*text += blanks;
	return !errno && blanks;
}

static void parse_line(struct perf_map *map, char *line)
{
	uint64_t start, size;

	if (!*line)
		return;
	if (!take_number(&line, &start) || !take_number(&line, &size) || size > UINT32_MAX ||
	    start + size < start) {
		map->bad_lines++;
		return;
	}

	size_t length = strcspn(line, "\r");

	if (size && length)
		add_entry(map,
			  (struct perf_map_entry){ .start = start,
						   .name = arena_copy(&map->names, line, length),
						   .size = size });
}

void perf_map_feed(struct perf_map *map, const char *text, size_t size)
{
	while (size) {
		const char *newline = memchr(text, '\n', size);
		size_t length = newline ? (size_t)(newline - text) : size;

		buffer_add(&map->unfinished, text,
			   MIN(length, LINE_MAX_BYTES - map->unfinished.size));
		if (!newline)
			return;
		if (!map->skipping)
			parse_line(map, buffer_text(&map->unfinished));
		map->skipping = false;
		map->unfinished.size = 0;
		text += length + 1;
		size -= length + 1;
	}
}

/* Raises *newest to the bucket's newest entry that covers the address. False if it gave up. */
static bool search_bucket(const struct perf_map *map, uint64_t key, uint64_t address,
			  uint32_t *newest)
{
	uint32_t number = map_get(&map->buckets, key);

	for (unsigned steps = 0; number > *newest; steps++) {
		const struct perf_map_entry *entry = &map->entries.items[number - 1];

		if (steps == CHAIN_MAX)
			return false;
		if (address - entry->start < entry->size)
			*newest = number;
		number = entry->older;
	}
	return true;
}

const char *perf_map_find(const struct perf_map *map, uint64_t address)
{
	uint32_t newest = 0;

	for (unsigned bits = FIRST_LEVEL_BITS; bits <= LAST_LEVEL_BITS; bits += BITS_PER_LEVEL) {
		uint64_t key = bucket_key(address, bits);

		if (!search_bucket(map, key, address, &newest) ||
		    !search_bucket(map, key - (UINT64_C(1) << bits), address, &newest))
			return NULL;
	}
	return newest ? map->entries.items[newest - 1].name : NULL;
}

size_t perf_map_size_bytes(const struct perf_map *map)
{
	return map->entries.capacity * sizeof(struct perf_map_entry) + map->names.size_bytes +
	       map->buckets.capacity * sizeof(struct map_slot);
}

void perf_map_deinit(struct perf_map *map)
{
	vec_deinit(&map->entries);
	map_deinit(&map->buckets);
	arena_deinit(&map->names);
	buffer_deinit(&map->unfinished);
	*map = (struct perf_map){ 0 };
}
