#include "unwind/runtimes/python/code_cache.h"

#include "base/clock.h"

#define AGE_TO_LAST_NS                                                            \
	(250 * NS_PER_MS) /* Most bodies of modules and classes are freed sooner. \
			   */

enum {
	MAX_CACHE_BYTES = 4 << 20,
	SIGHTINGS_TO_LAST = 4,
	SIGHTINGS_AFTER_REUSE = 64, /* In a process that has been seen to replace code. */
};

struct entry {
	struct code_record *record;
	int64_t first_ns, last_ns; /* It was seen like this at both times. */
	unsigned sightings;
	range_list ranges; /* Where its parts are. */
};

void code_cache_init(struct code_cache *cache, const struct python_binary *binary,
		     struct runtime_process *process)
{
	*cache = (struct code_cache){ .binary = binary, .process = process };
	pthread_mutex_init(&cache->lock, NULL);
}

static size_t entry_bytes(const struct entry *entry)
{
	return sizeof(*entry) + entry->record->size + 8 * sizeof(struct prefetch_range);
}

static void entry_destroy(struct entry *entry)
{
	vec_deinit(&entry->ranges);
	free(entry->record);
	free(entry);
}

static void forget_all(struct code_cache *cache)
{
	pthread_mutex_lock(&cache->lock);
	map_deinit(&cache->lasting);
	pthread_mutex_unlock(&cache->lock);
	map_each(slot, &cache->entries)
		entry_destroy(slot->pointer);
	map_deinit(&cache->entries);
	cache->size_bytes = 0;
}

void code_cache_deinit(struct code_cache *cache)
{
	forget_all(cache);
	prefetch_deinit(&cache->prefetch);
	buffer_deinit(&cache->scratch);
	pthread_mutex_destroy(&cache->lock);
}

void code_cache_list_new(struct code_cache *cache, const python_frame_list *frames,
			 struct map *codes)
{
	pthread_mutex_lock(&cache->lock);
	vec_each(frame, frames) {
		if (!map_get(&cache->lasting, frame->code))
			map_put(codes, frame->code, true);
	}
	pthread_mutex_unlock(&cache->lock);
}

static void forget(struct code_cache *cache, struct entry *entry)
{
	pthread_mutex_lock(&cache->lock);
	map_remove(&cache->lasting, entry->record->address);
	pthread_mutex_unlock(&cache->lock);
	map_remove(&cache->entries, entry->record->address);
	cache->size_bytes -= entry_bytes(entry);
	cache->has_seen_reuse = true;
	entry_destroy(entry);
}

static struct entry *learn(struct code_cache *cache, const struct code_record *record,
			   int64_t time_ns)
{
	struct entry *entry = map_get_pointer(&cache->entries, record->address);

	if (entry && (entry->record->size != record->size ||
		      memcmp(entry->record, record, record->size) != 0))
		forget(cache, TAKE(entry));
	if (!entry) {
		entry = xcalloc(1, sizeof(*entry));
		entry->record = xmemdup(record, record->size);
		entry->first_ns = time_ns;
		map_put_pointer(&cache->entries, record->address, entry);
		cache->size_bytes += entry_bytes(entry);
	}
	entry->first_ns = MIN(entry->first_ns, time_ns);
	entry->last_ns = MAX(entry->last_ns, time_ns);
	return entry;
}

void code_cache_learn(struct code_cache *cache, const void *records, size_t size, int64_t time_ns)
{
	if (cache->size_bytes > MAX_CACHE_BYTES)
		forget_all(cache);
	for (size_t at = 0; at < size;) {
		const struct code_record *record = (const void *)((const char *)records + at);
		struct entry *entry = learn(cache, record, time_ns);

		at += record->size;
		if (++entry->sightings <
			    (cache->has_seen_reuse ? SIGHTINGS_AFTER_REUSE : SIGHTINGS_TO_LAST) ||
		    time_ns - entry->first_ns < AGE_TO_LAST_NS)
			continue;
		pthread_mutex_lock(&cache->lock);
		map_put(&cache->lasting, record->address, true);
		pthread_mutex_unlock(&cache->lock);
	}
}

/* A process that has ended, or runs another program, has put nothing else in a code's place. */
static bool is_gone(struct code_cache *cache)
{
	const struct image *image = &cache->process->layout->image;
	uint8_t bytes[IMAGE_RANDOM_BYTES];

	return !memory_read(&cache->process->live.memory, image->random_address, bytes,
			    sizeof(bytes)) ||
	       image_key(image->random_address, bytes) != image->key;
}

static void look_again(struct code_cache *cache, uint64_t code, int64_t now_ns)
{
	struct reader reader = reader_of(cache->binary, &cache->prefetch.memory);
	struct entry *entry = map_get_pointer(&cache->entries, code);
	range_list ranges = { 0 };

	cache->scratch.size = 0;
	cache->prefetch.log = entry && entry->ranges.count ? NULL : &ranges;
	if (code_record_add(&reader, code, &cache->scratch)) {
		entry = learn(cache, (const struct code_record *)cache->scratch.bytes, now_ns);
		ranges_coalesce(&ranges);
		vec_each(range, &ranges)
			vec_push(&entry->ranges, *range);
	} else if (entry && is_gone(cache)) {
		entry->last_ns = INT64_MAX;
	} else if (entry) {
		forget(cache, entry);
	}
	cache->prefetch.log = NULL;
	vec_deinit(&ranges);
}

bool code_cache_confirm(struct code_cache *cache, const python_frame_list *frames, int64_t time_ns,
			bool is_held)
{
	int64_t now_ns = MAX(clock_now_ns(), time_ns);
	bool is_confirmed = true;

	if (is_held && cache->size_bytes > MAX_CACHE_BYTES)
		forget_all(cache);
	prefetch_begin(&cache->prefetch, &cache->process->live);
	vec_each(frame, frames) {
		const struct entry *entry = map_get_pointer(&cache->entries, frame->code);

		if (!entry || entry->last_ns >= time_ns)
			continue;
		vec_each(range, &entry->ranges)
			prefetch_want(&cache->prefetch, range->address, range->size);
	}
	prefetch_fetch(&cache->prefetch);
	vec_each(frame, frames) {
		const struct entry *entry = map_get_pointer(&cache->entries, frame->code);

		if (entry ? entry->last_ns < time_ns : is_held)
			look_again(cache, frame->code, now_ns);
		entry = map_get_pointer(&cache->entries, frame->code);
		is_confirmed &= entry && (is_held || entry->first_ns <= time_ns);
		if (!entry && is_held)
			break;
	}
	return is_confirmed;
}

/* Returns false if the frame's instruction is not one of this code's. */
static bool find_line(struct code_cache *cache, const struct code_record *record,
		      const struct python_frame *frame, int32_t *line_out)
{
	const struct python_layout *layout = &cache->binary->layout;
	struct reader reader = reader_of(cache->binary, &cache->prefetch.memory);
	uint64_t bytecode = frame->code + layout->code_bytecode;

	if (frame->copy) {
		uint64_t copies = read_word(&reader, frame->code + layout->code_copies);

		bytecode = read_word(&reader, copies + sizeof(uint64_t) * (1 + frame->copy));
	}
	*line_out = 0;
	if (reader.failed)
		return is_gone(cache);

	int64_t offset = (int64_t)(layout->code_bytecode ? frame->instruction - bytecode
				   : layout->minor == 10 ? 2 * frame->instruction
							 : frame->instruction);

	*line_out = code_record_line(record, layout->minor, offset);
	return offset >= -2 &&
	       (!layout->code_bytecode || offset <= 2 * (int64_t)record->instruction_count);
}

enum frame_verdict code_cache_name(struct code_cache *cache, const struct python_frame *frame,
				   struct language_frame *named_out)
{
	const struct entry *entry = map_get_pointer(&cache->entries, frame->code);
	const struct code_record *record = entry->record;

	*named_out = (struct language_frame){ .name = record->bytes,
					      .file = record->bytes + record->file_offset,
					      .start_line = record->first_line };
	/* From 3.13 on, a made-up frame checks what an inlined __init__ returns. */
	if (strcmp(named_out->file, "__init__") == 0 && strcmp(named_out->name, "__init__") == 0)
		return FRAME_INTERNAL;
	return find_line(cache, record, frame, &named_out->line) ? FRAME_NAMED : FRAME_TORN;
}
