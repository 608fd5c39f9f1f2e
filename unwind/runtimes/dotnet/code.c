#include "unwind/runtimes/dotnet/code.h"

enum {
	/* A JIT heap marks where methods start: a nibble for each bucket, eight to a unit. */
	HEAP_MAP_BASE = 32,
	HEAP_MAP = 40,
	BUCKET_BYTES = 32,
	UNIT_BUCKETS = 8,
	UNIT_BYTES = BUCKET_BYTES * UNIT_BUCKETS,
	FIRST_POINTER_NIBBLE = 9,
	UNITS_A_READ = 32,
	MAX_METHOD_BYTES = 4 << 20,

	/* A RealCodeHeader. */
	LAST_STUB_KIND = 15,
	HEADER_DESCRIPTOR = 24,
	HEADER_FUNCTION_COUNT = 32,
	HEADER_FUNCTIONS = 36,

	/* A ReadyToRunInfo. */
	INFO_COMPOSITE = 40,
	INFO_FUNCTIONS = 80,
	INFO_FUNCTION_COUNT = 88,

	AREA_BYTES = 256 << 10, /* Pcs this near share a place in the cache. */
	BUCKET_SLOTS = 4,
	MAX_PROBES = 64,
	MAX_HANDLERS = 256,
	MAX_REHASHES = 3,
	RECORD_BYTES = 128, /* Ample for a prolog that saves every register. */
};

#define BUCKET_COLLIDED (UINT64_C(1) << 63)

/* Its addresses are relative to the range's start. */
struct entry {
	uint32_t start, limit, record;
};

struct bucket {
	uint64_t keys[BUCKET_SLOTS], values[BUCKET_SLOTS];
};

struct lookup {
	struct clr_reader reader;
	struct memory *text; /* For the code, its function table and its unwind records. */
	uint64_t pc;
	struct clr_code *code;
};

/* The offset of the last start in a unit that is not after `offset`; -1 if there is none. */
static int64_t search_unit(uint32_t unit, uint64_t index, uint64_t offset)
{
	/* From .NET 10, a unit that lies inside a method says where that starts. */
	if (unit % 16 >= FIRST_POINTER_NIBBLE)
		return (int64_t)(unit - unit % 16) +
		       (int64_t)(unit % 16 - FIRST_POINTER_NIBBLE) * 4;
	for (uint64_t bucket = (index + 1) * UNIT_BUCKETS - 1; unit; bucket--, unit /= 16) {
		uint64_t start = bucket * BUCKET_BYTES + (uint64_t)(unit % 16 - 1) * 4;

		if (unit % 16 && start <= offset)
			return (int64_t)start;
	}
	return -1;
}

static uint64_t find_jitted_start(struct lookup *lookup)
{
	struct clr_reader *reader = &lookup->reader;
	uint64_t base = clr_read_word(reader, lookup->code->range.heap + HEAP_MAP_BASE);
	uint64_t map = clr_read_word(reader, lookup->code->range.heap + HEAP_MAP);
	uint64_t offset = lookup->pc - base, limit = offset / UNIT_BYTES + 1;
	uint32_t units[UNITS_A_READ];

	for (int i = 0; limit && i < MAX_METHOD_BYTES / UNIT_BYTES / UNITS_A_READ; i++) {
		size_t count = MIN(limit, UNITS_A_READ);

		limit -= count;
		if (!clr_read(reader, map + limit * sizeof(*units), units, count * sizeof(*units)))
			return 0;
		while (count--) {
			int64_t start = search_unit(units[count], limit + count, offset);

			if (start >= 0)
				return base + start;
		}
	}
	return 0;
}

static struct entry read_entry(struct lookup *lookup, struct clr_function_table table,
			       uint32_t index)
{
	struct entry entry = { 0 };

	lookup->reader.failed |= !memory_read(lookup->text, table.address + index * sizeof(entry),
					      &entry, sizeof(entry));
	return entry;
}

static void make_rule(struct lookup *lookup, struct entry entry)
{
	struct memory *memory = lookup->text;
	struct clr_code *code = lookup->code;
	struct clr_function function = { code->range.start + entry.start,
					 code->range.start + entry.limit };
	uint8_t bytes[RECORD_BYTES];
	size_t size = memory->read(memory, lookup->pc, bytes,
				   MIN(function.limit - lookup->pc, CLR_EPILOG_BYTES));

	lookup->reader.failed |= !size;
	code->rule = clr_rule_from_epilog(bytes, size, lookup->pc, function);
	if (code->rule.is_known)
		return;
	size = memory->read(memory, code->range.start + entry.record, bytes, sizeof(bytes));
	lookup->reader.failed |= !size;
	code->rule = clr_rule_from_record(bytes, size, lookup->pc - function.start);
}

/* Finds the function that holds the pc, and makes its rule. */
static bool find_function(struct lookup *lookup, struct clr_function_table table,
			  uint32_t *index_out)
{
	uint64_t offset = lookup->pc - lookup->code->range.start;

	for (uint32_t low = 0, high = table.count; low < high && !lookup->reader.failed;) {
		uint32_t middle = low + (high - low) / 2;
		struct entry entry = read_entry(lookup, table, middle);

		if (offset < entry.start) {
			high = middle;
		} else if (offset >= entry.limit) {
			low = middle + 1;
		} else {
			make_rule(lookup, entry);
			*index_out = middle;
			return true;
		}
	}
	return false;
}

static bool find_jitted(struct lookup *lookup)
{
	struct clr_reader *reader = &lookup->reader;
	struct clr_code *code = lookup->code;
	uint32_t index;

	code->start = find_jitted_start(lookup);

	uint64_t header = code->start ? clr_read_word(reader, code->start - sizeof(header)) : 0;

	if (header <= LAST_STUB_KIND)
		return false;

	struct clr_function_table table = {
		header + HEADER_FUNCTIONS, clr_read_uint(reader, header + HEADER_FUNCTION_COUNT, 4)
	};

	if (!find_function(lookup, table, &index))
		return false;
	code->descriptor = clr_read_word(reader, header + HEADER_DESCRIPTOR);
	code->is_handler = index;
	return true;
}

/* Looks in a PtrHashMap, whose first bucket holds only the number of the others. */
static uint64_t look_up_pointer(struct clr_reader *reader, uint64_t buckets, uint64_t key)
{
	uint32_t count = clr_read_uint(reader, buckets, 4), place = key >> 2;
	struct bucket bucket;

	for (uint32_t probe = 0; count > 1 && probe < MIN(count, MAX_PROBES); probe++) {
		if (!clr_read(reader, buckets + (1 + place % count) * sizeof(bucket), &bucket,
			      sizeof(bucket)))
			break;
		for (size_t i = 0; i < BUCKET_SLOTS; i++) {
			if (bucket.keys[i] == key)
				return bucket.values[i] << 1;
		}
		if (!(bucket.values[0] & BUCKET_COLLIDED))
			break;
		place += 1 + ((uint32_t)(key >> 5) + 1) % (count - 1);
	}
	return 0;
}

/*
 * The runtime notes each precompiled method's entry point before it lets the method run, generic
 * ones too. A function that is no entry point is a handler of the method before it.
 */
static void find_entry_point(struct lookup *lookup, struct clr_function_table table, uint32_t index,
			     uint64_t buckets)
{
	struct clr_code *code = lookup->code;

	for (uint32_t back = 0; back <= MIN(index, MAX_HANDLERS) && !lookup->reader.failed;
	     back++) {
		uint64_t start = code->range.start + read_entry(lookup, table, index - back).start;

		code->descriptor = look_up_pointer(&lookup->reader, buckets, start);
		if (code->descriptor || !back) {
			code->start = start;
			code->is_handler = back;
		}
		if (code->descriptor)
			return;
	}
}

static bool find_precompiled(struct lookup *lookup, const struct clr_area *area)
{
	struct clr_reader *reader = &lookup->reader;
	uint32_t index;

	if (!find_function(lookup, area->functions, &index))
		return false;
	/* If the map grew meanwhile, a miss in the old one may have led to a neighbour. */
	for (int i = 0; i < MAX_REHASHES; i++) {
		uint64_t buckets = clr_read_word(reader, area->entry_map);

		find_entry_point(lookup, area->functions, index, buckets);
		if (clr_read_word(reader, area->entry_map) == buckets)
			return true;
	}
	reader->failed = true;
	return false;
}

static bool read_area(const struct clr *clr, struct clr_reader *reader, uint64_t pc,
		      struct clr_area *area_out)
{
	*area_out = (struct clr_area){ 0 };
	if (!clr_range_find(reader, clr->range_map, pc, &area_out->range))
		return false;
	if (area_out->range.flags & (RANGE_STUBS | RANGE_JITTED))
		return true;

	uint64_t info =
		clr_read_word(reader, area_out->range.module + clr->offsets->module_precompiled);

	area_out->functions.address = clr_read_word(reader, info + INFO_FUNCTIONS);
	area_out->functions.count = clr_read_uint(reader, info + INFO_FUNCTION_COUNT, 4);
	area_out->entry_map =
		clr_read_word(reader, info + INFO_COMPOSITE) + clr->offsets->entry_buckets;
	return !reader->failed;
}

static bool find_area(const struct clr *clr, struct lookup *lookup, struct clr_code_cache *cache,
		      struct clr_area *area_out)
{
	uint64_t pc = lookup->pc;
	struct clr_area *cached = cache ? &cache->areas[pc / AREA_BYTES % CLR_CACHED_AREAS] : NULL;

	if (cached && pc >= cached->range.start && pc < cached->range.limit)
		*area_out = *cached;
	else if (!read_area(clr, &lookup->reader, pc, area_out))
		return false;
	if (cached && !(area_out->range.flags & RANGE_COLLECTIBLE)) {
		*cached = *area_out;
		if (area_out->functions.count)
			lookup->text = cache->images;
	}
	return true;
}

enum clr_code_kind clr_code_find(const struct clr *clr, struct memory *memory,
				 struct clr_code_cache *cache, uint64_t pc,
				 struct clr_code *code_out)
{
	struct lookup lookup = { { .memory = memory }, memory, pc, code_out };
	enum clr_code_kind kind;
	struct clr_area area;
	bool is_own = find_area(clr, &lookup, cache, &area);

	*code_out = (struct clr_code){ .range = area.range };
	if (!is_own)
		kind = CODE_FOREIGN;
	else if (area.range.flags & RANGE_STUBS)
		kind = CODE_STUB;
	else if (area.range.flags & RANGE_JITTED)
		kind = find_jitted(&lookup) ? CODE_METHOD : CODE_STUB;
	else
		kind = find_precompiled(&lookup, &area) ? CODE_METHOD : CODE_STUB;
	return lookup.reader.failed ? CODE_UNREADABLE : kind;
}
