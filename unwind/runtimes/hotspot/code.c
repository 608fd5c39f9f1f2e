#include "unwind/runtimes/hotspot/code.h"

#include "base/clock.h"
#include "unwind/runtimes/hotspot/methods.h"
#include "unwind/runtimes/hotspot/sites.h"
#include "unwind/snapshot_memory.h"

/* To use an address again, the JVM must finish a collection or a sweep, and then load or compile.
 */
#define LEAST_REUSE_NS (5 * NS_PER_MS)

enum {
	MAX_PREFETCHED_STACK_BYTES = 256 << 10
};

static void forget(struct code *code)
{
	map_deinit(&code->methods);
	map_deinit(&code->blobs);
	map_deinit(&code->sites);
	arena_deinit(&code->arena);
	intern_deinit(&code->texts);
}

void code_begin(struct code *code, const struct snapshot *snapshot)
{
	if (code->arena.size_bytes + intern_size_bytes(&code->texts) > CODE_MAX_BYTES)
		forget(code);
	code->snapshot_ns = snapshot->time_ns;
	code->begun_ns = clock_now_ns();
	code->has_prefetched = false;
	prefetch_begin(&code->prefetch, code->live);
}

static void want(struct code *code, uint64_t word)
{
	if (code_heaps_hold(&code->heaps, word)) {
		const struct site *site = map_get_pointer(&code->sites, site_key(word, true));

		if (site)
			blob_want(code, site->blob);
	} else {
		method_want(code, word);
	}
}

void code_prefetch(struct code *code, const struct snapshot *snapshot, uint64_t sp)
{
	uint64_t word;

	if (code->has_prefetched)
		return;
	code->has_prefetched = true;
	for (uint64_t at = sp - sizeof(word); at < sp + MAX_PREFETCHED_STACK_BYTES;
	     at += sizeof(word)) {
		if (snapshot_read_word(snapshot, at, &word))
			want(code, word & ~snapshot->signature_mask);
		else if (at >= sp)
			break;
	}
	prefetch_fetch(&code->prefetch);
}

bool code_is_ambiguous(const struct code *code, int64_t replaced_ns)
{
	return replaced_ns > code->snapshot_ns + LEAST_REUSE_NS;
}

void code_deinit(struct code *code)
{
	forget(code);
	prefetch_deinit(&code->prefetch);
	buffer_deinit(&code->scratch);
	buffer_deinit(&code->name);
	buffer_deinit(&code->file);
	vec_deinit(&code->log);
}
