#include "unwind/runtimes/prefetch.h"

#include <errno.h>
#include <sys/uio.h>

enum {
	/* A further piece costs the kernel about as much as copying this. It is under a page. */
	MAX_GAP_BYTES = 2048,
	MAX_PIECE_BYTES = 1 << 20,
	MAX_FETCH_BYTES = 4 << 20,
	PIECES_A_CALL = 256,
	MAX_FAULTS = 8,
	PAGE_BYTES = 4096,
	MAX_PAGES = 256,
};

static const struct prefetch_range *find(const range_list *ranges, uint64_t address)
{
	for (size_t low = 0, high = ranges->count; low < high;) {
		const struct prefetch_range *range = &ranges->items[(low + high) / 2];

		if (address < range->address)
			high = (low + high) / 2;
		else if (address - range->address >= range->size)
			low = (low + high) / 2 + 1;
		else
			return range;
	}
	return NULL;
}

static void forget(struct prefetch *prefetch)
{
	prefetch->fetched.count = prefetch->bytes.size = 0;
	if (prefetch->pages.count)
		map_clear(&prefetch->pages);
}

/* A page costs little more than a word, and what is read next is often near. */
static size_t read_missing(struct prefetch *prefetch, uint64_t address, void *bytes_out,
			   size_t size)
{
	struct memory *live = &prefetch->live->memory;
	uint64_t skipped = address % PAGE_BYTES, page = address - skipped;

	if (size > PAGE_BYTES - skipped)
		return live->read(live, address, bytes_out, size);

	uint64_t place = map_get(&prefetch->pages, page);

	if (!place) {
		if (prefetch->pages.count == MAX_PAGES)
			forget(prefetch);
		if (!page || !memory_read(live, page, buffer_reserve(&prefetch->bytes, PAGE_BYTES),
					  PAGE_BYTES))
			return 0;
		place = prefetch->bytes.size + 1;
		prefetch->bytes.size += PAGE_BYTES;
		map_put(&prefetch->pages, page, place);
	}
	memcpy(bytes_out, prefetch->bytes.bytes + place - 1 + skipped, size);
	return size;
}

static size_t read_prefetched(struct memory *memory, uint64_t address, void *bytes_out, size_t size)
{
	struct prefetch *prefetch = CONTAINER_OF(memory, struct prefetch, memory);
	const struct prefetch_range *range = find(&prefetch->fetched, address);

	if (range && size <= range->size - (address - range->address))
		memcpy(bytes_out,
		       prefetch->bytes.bytes + range->offset + (address - range->address), size);
	else
		size = read_missing(prefetch, address, bytes_out, size);
	if (prefetch->log && size && size <= MAX_PIECE_BYTES)
		vec_push(prefetch->log, (struct prefetch_range){ address, size, 0 });
	return size;
}

void prefetch_begin(struct prefetch *prefetch, struct live_memory *live)
{
	prefetch->memory.read = read_prefetched;
	prefetch->live = live;
	prefetch->log = NULL;
	prefetch->wanted.count = 0;
	forget(prefetch);
}

void prefetch_want(struct prefetch *prefetch, uint64_t address, size_t size)
{
	if (address && size && size <= MAX_PIECE_BYTES && address + size > address)
		vec_push(&prefetch->wanted, (struct prefetch_range){ address, size, 0 });
}

static int by_address(const void *a, const void *b)
{
	const struct prefetch_range *left = a, *right = b;

	return COMPARE(left->address, right->address);
}

static bool is_sorted(const range_list *ranges)
{
	for (size_t i = 1; i < ranges->count; i++) {
		if (ranges->items[i - 1].address > ranges->items[i].address)
			return false;
	}
	return true;
}

void ranges_coalesce(range_list *ranges)
{
	size_t count = 0;

	if (!is_sorted(ranges))
		vec_sort(ranges, by_address);
	vec_each(range, ranges) {
		struct prefetch_range *last = count ? &ranges->items[count - 1] : NULL;
		uint64_t skipped = last ? range->address - last->address : 0;

		if (last && skipped <= last->size + MAX_GAP_BYTES && skipped < MAX_FETCH_BYTES)
			last->size = MAX(last->size, skipped + range->size);
		else
			ranges->items[count++] = *range;
	}
	ranges->count = count;
}

/* Returns how many ranges it has dealt with: the kernel gives up at the first fault. */
static size_t fetch_some(struct prefetch *prefetch, const struct prefetch_range *ranges,
			 size_t count, int *faults)
{
	struct iovec pieces[PIECES_A_CALL], local = { 0 };
	size_t asked = 0, done = 0;

	while (asked < MIN(count, PIECES_A_CALL) && local.iov_len < MAX_FETCH_BYTES) {
		pieces[asked] = (struct iovec){ (void *)(uintptr_t)ranges[asked].address,
						ranges[asked].size };
		local.iov_len += ranges[asked++].size;
	}
	local.iov_base = buffer_reserve(&prefetch->bytes, local.iov_len);

	ssize_t got = process_vm_readv(prefetch->live->tid, &local, 1, pieces, asked, 0);
	size_t left = MAX(got, 0);

	if (got < 0 && errno != EFAULT)
		*faults = MAX_FAULTS;
	for (bool whole = true; done < asked && whole; done++) {
		size_t size = MIN(left, ranges[done].size);

		if (size)
			vec_push(&prefetch->fetched,
				 (struct prefetch_range){ ranges[done].address, size,
							  prefetch->bytes.size });
		prefetch->bytes.size += size;
		left -= size;
		whole = size == ranges[done].size;
		*faults += !whole;
	}
	return done;
}

void prefetch_fetch(struct prefetch *prefetch)
{
	range_list *wanted = &prefetch->wanted;
	int faults = 0;

	forget(prefetch);
	ranges_coalesce(wanted);
	for (size_t done = 0;
	     done < wanted->count && faults < MAX_FAULTS && prefetch->bytes.size < MAX_FETCH_BYTES;)
		done += fetch_some(prefetch, wanted->items + done, wanted->count - done, &faults);
	wanted->count = 0;
}

void prefetch_deinit(struct prefetch *prefetch)
{
	vec_deinit(&prefetch->wanted);
	vec_deinit(&prefetch->fetched);
	map_deinit(&prefetch->pages);
	buffer_deinit(&prefetch->bytes);
}
