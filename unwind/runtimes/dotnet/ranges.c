/* The map is a tree with a level for each byte of an address, but for the lowest 17 bits. */
#include "unwind/runtimes/dotnet/ranges.h"

enum {
	TOP_SHIFT = 49,
	BOTTOM_SHIFT = 17,
	LEVEL_BITS = 8,
	LEVEL_ENTRIES = 1 << LEVEL_BITS,
	MAX_FRAGMENTS = 64, /* In one list. */
	MAX_LISTING_READS = 1 << 14,
};

#define LEADS_TO_COLLECTIBLE UINT64_C(1) /* A tag in each pointer. */

struct fragment {
	uint64_t next, start, limit, range;
};

struct listing {
	struct clr_reader reader;
	size_t reads;
	clr_range_list *ranges;
};

bool clr_range_find(struct clr_reader *reader, uint64_t map, uint64_t address,
		    struct clr_range *range_out)
{
	struct fragment fragment;
	uint64_t node = map;

	for (int shift = TOP_SHIFT; shift >= BOTTOM_SHIFT && node; shift -= LEVEL_BITS)
		node = clr_read_word(reader, node + (address >> shift) % LEVEL_ENTRIES * 8) &
		       ~LEADS_TO_COLLECTIBLE;
	for (int i = 0; i < MAX_FRAGMENTS && node; i++) {
		if (!clr_read(reader, node, &fragment, sizeof(fragment)))
			return false;
		if (address >= fragment.start && address < fragment.limit)
			return clr_read(reader, fragment.range, range_out, sizeof(*range_out));
		node = fragment.next & ~LEADS_TO_COLLECTIBLE;
	}
	return false;
}

static bool read_listed(struct listing *listing, uint64_t pointer, void *bytes_out, size_t size)
{
	return pointer && listing->reads++ < MAX_LISTING_READS &&
	       clr_read(&listing->reader, pointer & ~LEADS_TO_COLLECTIBLE, bytes_out, size);
}

static void list_fragments(struct listing *listing, uint64_t first)
{
	struct fragment fragment = { .next = first };
	struct clr_range range;

	while (read_listed(listing, fragment.next, &fragment, sizeof(fragment)) &&
	       read_listed(listing, fragment.range, &range, sizeof(range))) {
		if (range.flags & RANGE_COLLECTIBLE)
			vec_push(listing->ranges, range);
	}
}

static void list_level(struct listing *listing, uint64_t node, int shift)
{
	uint64_t entries[LEVEL_ENTRIES];

	if (!read_listed(listing, node, entries, sizeof(entries)))
		return;
	for (size_t i = 0; i < LEVEL_ENTRIES; i++) {
		if (shift == BOTTOM_SHIFT)
			list_fragments(listing, entries[i]);
		else
			list_level(listing, entries[i], shift - LEVEL_BITS);
	}
}

void clr_ranges_list_collectible(struct memory *memory, uint64_t map, clr_range_list *ranges)
{
	list_level(&(struct listing){ .reader.memory = memory, .ranges = ranges }, map, TOP_SHIFT);
}
