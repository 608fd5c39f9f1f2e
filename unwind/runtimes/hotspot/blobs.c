#include "unwind/runtimes/hotspot/blobs.h"

#include <stdio.h>

#include "base/text.h"
#include "unwind/runtimes/hotspot/code.h"

enum {
	FREE_SEGMENT = 0xff,
	MAX_HOPS = 4096,
	MAX_SEGMENT_SHIFT = 20,
	MAX_FRAME_WORDS = 1 << 20,
	NAME_BYTES = 96,
};

static const struct {
	const char *prefix;
	enum blob_kind kind;
} kinds[] = {
	{ "nmethod", BLOB_METHOD },
	{ "native nmethod", BLOB_METHOD },
	{ "Interpreter", BLOB_INTERPRETER },
	{ "StubRoutines", BLOB_ROUTINES },
	{ "I2C/C2I adapters", BLOB_ADAPTERS },
	{ "MethodHandles adapters", BLOB_ADAPTERS },
	{ "upcall_stub", BLOB_UPCALL },
};

static void add_heap(struct reader *reader, uint64_t address, struct code_heaps *heaps)
{
	uint64_t memory = address + vm_value(reader->tables, VM_HEAP_MEMORY);
	uint64_t map = address + vm_value(reader->tables, VM_HEAP_SEGMENT_MAP);
	struct code_heap *heap = &heaps->items[heaps->count++];

	heap->start = read_field(reader, memory, VM_SPACE_START);
	heap->limit = read_field(reader, memory, VM_SPACE_LIMIT);
	heap->segment_map = read_field(reader, map, VM_SPACE_START);
	heap->segment_shift = read_field(reader, address, VM_HEAP_SEGMENT_SHIFT);
	reader->failed |= heap->start >= heap->limit || heap->segment_shift > MAX_SEGMENT_SHIFT;
}

bool code_heaps_load(struct reader *reader, struct code_heaps *heaps_out)
{
	struct code_heaps heaps = { .start = UINT64_MAX };
	uint64_t limit = 0;

	if (vm_has(reader->tables, VM_ONLY_HEAP)) {
		add_heap(reader, read_field(reader, 0, VM_ONLY_HEAP), &heaps);
	} else {
		uint64_t list = read_field(reader, 0, VM_HEAPS);
		uint64_t count = read_field(reader, list, VM_LIST_LENGTH);
		uint64_t items = read_field(reader, list, VM_LIST_ITEMS);

		for (size_t i = 0; i < MIN(count, MAX_CODE_HEAPS); i++)
			add_heap(reader, read_number(reader, items + 8 * i, 8), &heaps);
	}
	if (reader->failed || !heaps.count)
		return false;
	for (size_t i = 0; i < heaps.count; i++) {
		heaps.start = MIN(heaps.start, heaps.items[i].start);
		limit = MAX(limit, heaps.items[i].limit);
	}
	heaps.size = limit - heaps.start;
	*heaps_out = heaps;
	return true;
}

/* Each byte of the map says how far back to look for the block's first segment. */
static uint64_t find_block(struct reader *reader, const struct code_heap *heap, uint64_t pc)
{
	uint64_t segment = (pc - heap->start) >> heap->segment_shift;

	for (int i = 0; i < MAX_HOPS; i++) {
		uint64_t hop = read_number(reader, heap->segment_map + segment, 1);

		if (reader->failed || hop == FREE_SEGMENT || hop > segment)
			break;
		if (!hop)
			return heap->start + (segment << heap->segment_shift);
		segment -= hop;
	}
	return 0;
}

static struct prefetch_range header_range(const struct tables *tables, uint64_t blob)
{
	uint64_t before = vm_value(tables, VM_BLOCK_SIZEOF);

	return (struct prefetch_range){ .address = blob - before,
					.size = MIN(before + vm_value(tables, VM_NMETHOD_SIZEOF),
						    COPY_MAX_BYTES) };
}

static struct reader copy_header(const struct tables *tables, struct memory *memory, uint64_t blob,
				 struct copy *header)
{
	struct prefetch_range range = header_range(tables, blob);

	return copy_reader(header, tables, memory, range.address, range.size);
}

/* 0 if the block is free. */
static uint64_t read_identity(struct reader *reader, const struct blob *blob)
{
	uint64_t block = blob->address - vm_value(reader->tables, VM_BLOCK_SIZEOF);
	uint64_t identity = hash_combine(read_field(reader, blob->address, VM_BLOB_NAME),
					 read_field(reader, blob->address, VM_BLOB_SIZE));

	if (blob->kind == BLOB_METHOD)
		identity = hash_combine(identity, read_field(reader, blob->address, VM_NMETHOD_ID));
	return read_field(reader, block, VM_BLOCK_USED) ? identity | 1 : 0;
}

static bool is_in(const struct code *code, struct memory *memory, const struct blob *blob)
{
	struct copy header;
	struct reader reader = copy_header(code->tables, memory, blob->address, &header);

	return read_identity(&reader, blob) == blob->identity;
}

/* A field that is a pointer in some versions, and in others an offset from `base`. */
static uint64_t read_place(struct reader *reader, const struct blob *blob, enum vm_item item,
			   uint64_t base)
{
	return read_field(reader, blob->address, item) +
	       (reader->tables->entries[item].size == 8 ? 0 : base);
}

static uint64_t read_metadata_place(struct reader *reader, const struct blob *blob)
{
	uint64_t base = blob->address;

	if (vm_has(reader->tables, VM_BLOB_MUTABLE_DATA))
		return read_place(reader, blob, VM_BLOB_RELOCATION_SIZE,
				  read_field(reader, base, VM_BLOB_MUTABLE_DATA));
	if (vm_has(reader->tables, VM_NMETHOD_IMMUTABLE_DATA))
		base = read_place(reader, blob, VM_BLOB_DATA, base);
	return read_place(reader, blob, VM_NMETHOD_METADATA, base);
}

static void read_method_fields(struct reader *reader, struct blob *blob)
{
	bool is_split = vm_has(reader->tables, VM_NMETHOD_IMMUTABLE_DATA);
	uint64_t self = blob->address;
	uint64_t data = is_split ? read_field(reader, self, VM_NMETHOD_IMMUTABLE_DATA) : self;

	blob->method = read_field(reader, self, VM_NMETHOD_METHOD);
	blob->entry = read_place(reader, blob, VM_NMETHOD_ENTRY, blob->code_start);
	blob->frame_complete = read_place(reader, blob, VM_BLOB_FRAME_COMPLETE, blob->code_start);
	blob->stubs = read_place(reader, blob, VM_NMETHOD_STUBS, self);
	blob->pcs = read_place(reader, blob, VM_NMETHOD_PCS, data);
	blob->scopes = read_place(reader, blob, VM_NMETHOD_SCOPES, data);
	blob->pcs_limit =
		is_split ? blob->scopes : read_place(reader, blob, VM_NMETHOD_DEPENDENCIES, self);
	blob->metadata = read_metadata_place(reader, blob);
	blob->deopt_handlers[0] = read_place(reader, blob, VM_NMETHOD_DEOPT, self);
	if (vm_has(reader->tables, VM_NMETHOD_HANDLE_DEOPT))
		blob->deopt_handlers[1] = read_place(reader, blob, VM_NMETHOD_HANDLE_DEOPT, self);
	blob->original_pc_offset = read_field(reader, self, VM_NMETHOD_ORIGINAL_PC);
}

static void read_name(struct code *code, uint64_t address, struct blob *blob)
{
	struct reader reader = code_reader(code);
	char name[NAME_BYTES], shown[NAME_BYTES + 2];

	read_text(&reader, address, name, sizeof(name));
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		if (text_starts_with(name, kinds[i].prefix))
			blob->kind = kinds[i].kind;
	}
	snprintf(shown, sizeof(shown), "[%s]", *name ? name : "stub");
	blob->name = intern_text(&code->texts, shown);
}

static struct blob *load(struct code *code, uint64_t address, const struct blob *earlier)
{
	struct copy header;
	struct reader reader = copy_header(code->tables, &code->live->memory, address, &header);
	uint64_t frame_words = read_field(&reader, address, VM_BLOB_FRAME_WORDS);
	struct blob blob = { .address = address,
			     .limit = address + read_field(&reader, address, VM_BLOB_SIZE),
			     .frame_bytes = frame_words < MAX_FRAME_WORDS ? 8 * frame_words : 0,
			     .found_ns = code->begun_ns,
			     .checked_ns = code->begun_ns,
			     .replaced_ns = earlier ? code->begun_ns : 0 };

	blob.code_start = read_place(&reader, &blob, VM_BLOB_CODE, address);
	read_name(code, read_field(&reader, address, VM_BLOB_NAME), &blob);
	if (blob.kind == BLOB_METHOD)
		read_method_fields(&reader, &blob);
	blob.identity = read_identity(&reader, &blob);
	if (!blob.identity)
		return NULL;

	struct blob *kept = arena_copy(&code->arena, &blob, sizeof(blob));

	map_put_pointer(&code->blobs, address, kept);
	return kept;
}

struct blob *blob_find(struct code *code, uint64_t pc)
{
	struct reader reader = code_reader(code);
	uint64_t block = 0;

	for (size_t i = 0; i < code->heaps.count; i++) {
		const struct code_heap *heap = &code->heaps.items[i];

		if (pc >= heap->start && pc < heap->limit)
			block = find_block(&reader, heap, pc);
	}
	if (!block)
		return NULL;

	uint64_t address = block + vm_value(code->tables, VM_BLOCK_SIZEOF);
	struct blob *blob = map_get_pointer(&code->blobs, address);

	if (!blob || !blob_is_current(code, blob))
		blob = load(code, address, blob);
	return blob && pc >= blob->code_start && pc < blob->limit ? blob : NULL;
}

bool blob_is_current(struct code *code, struct blob *blob)
{
	if (blob->checked_ns >= code->snapshot_ns)
		return true;
	blob->is_gone = blob->is_gone || !is_in(code, &code->prefetch.memory, blob);
	if (!blob->is_gone)
		blob->checked_ns = code->begun_ns;
	return !blob->is_gone;
}

bool blob_has_lasted(struct code *code, const struct blob *blob)
{
	return is_in(code, &code->live->memory, blob);
}

void blob_want(struct code *code, struct blob *blob)
{
	struct prefetch_range range = header_range(code->tables, blob->address);

	if (blob->checked_ns < code->snapshot_ns && blob->wanted_ns != code->begun_ns)
		prefetch_want(&code->prefetch, range.address, range.size);
	blob->wanted_ns = code->begun_ns;
}
