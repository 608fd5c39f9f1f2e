/* The JVM's description of its own structures, which it exports for debuggers. */
#pragma once

#include "base/cursor.h"
#include "unwind/layout.h"

enum vm_item {
	/* A JVM that lacks one of these is refused. */
	VM_RELEASE,
	VM_MAJOR_VERSION,
	VM_CALL_STUB_RETURN,
	VM_WRAPPER_ANCHOR,
	VM_ANCHOR_SP,
	VM_ANCHOR_PC,
	VM_ANCHOR_FP,
	VM_HEAP_MEMORY,
	VM_HEAP_SEGMENT_MAP,
	VM_HEAP_SEGMENT_SHIFT,
	VM_SPACE_START,
	VM_SPACE_LIMIT,
	VM_BLOCK_SIZEOF,
	VM_BLOCK_USED,
	VM_BLOB_NAME,
	VM_BLOB_SIZE,
	VM_BLOB_FRAME_WORDS,
	VM_BLOB_FRAME_COMPLETE,
	VM_BLOB_CODE,
	VM_NMETHOD_SIZEOF,
	VM_NMETHOD_METHOD,
	VM_NMETHOD_ID,
	VM_NMETHOD_ENTRY,
	VM_NMETHOD_STUBS,
	VM_NMETHOD_PCS,
	VM_NMETHOD_SCOPES,
	VM_NMETHOD_DEOPT,
	VM_NMETHOD_ORIGINAL_PC,
	VM_PC_SIZEOF,
	VM_PC_OFFSET,
	VM_PC_SCOPE,
	VM_METHOD_CONST,
	VM_CONST_SIZEOF,
	VM_CONST_WORDS,
	VM_CONST_POOL,
	VM_CONST_FLAGS,
	VM_CONST_HAS_LINES,
	VM_CONST_CODE_SIZE,
	VM_CONST_NAME,
	VM_POOL_SIZEOF,
	VM_POOL_HOLDER,
	VM_CLASS_NAME,
	VM_SYMBOL_LENGTH,
	VM_SYMBOL_BODY,
	VM_THREAD_ANCHOR,
	VM_THREAD_DEOPTIMIZING,
	VM_THREAD_OS,
	VM_OS_THREAD_ID,

	/* These are in some versions only, or serve only for names. */
	VM_FIRST_OPTIONAL,
	VM_INFO = VM_FIRST_OPTIONAL,
	VM_COMMAND,
	VM_ONLY_HEAP,
	VM_HEAPS,
	VM_LIST_LENGTH,
	VM_LIST_ITEMS,
	VM_BLOB_DATA,
	VM_BLOB_MUTABLE_DATA,
	VM_BLOB_RELOCATION_SIZE,
	VM_NMETHOD_IMMUTABLE_DATA,
	VM_NMETHOD_DEPENDENCIES,
	VM_NMETHOD_METADATA,
	VM_NMETHOD_HANDLE_DEOPT,
	VM_POOL_SOURCE,
	VM_CLASS_SOURCE,
	VM_CLASS_POOL,
	VM_CLASS_FIELDS,
	VM_CLASS_FIELD_COUNT,
	VM_CLASS_FIELD_STREAM,
	VM_FIRST_THREAD,
	VM_THREAD_NEXT,
	VM_THREADS,
	VM_THREADS_LENGTH,
	VM_THREADS_ITEMS,
	VM_THREAD_OBJECT,
	VM_THREAD_CLASS,
	VM_STRING_CLASS,
	VM_OOP_BASE,
	VM_OOP_SHIFT,
	VM_Z_LOAD_SHIFT,
	VM_FLAGS,
	VM_FLAG_COUNT,
	VM_FLAG_SIZEOF,
	VM_FLAG_NAME,
	VM_FLAG_ADDRESS,
	VM_ITEM_COUNT,
};

struct vm_entry {
	uint64_t value; /* A field's offset, a static one's address, a type's size or a constant. */
	uint8_t size;	/* Of a field. */
	bool is_known, is_signed, is_handle;
};

enum {
	TABLE_SYMBOL_COUNT = 16,
	COPY_MAX_BYTES = 1024,
};

/* `{ 0 }` knows nothing. */
struct tables {
	uint64_t symbols[TABLE_SYMBOL_COUNT];
	struct vm_entry entries[VM_ITEM_COUNT];
	int major_version;
};

/* False if the module exports no tables. */
bool tables_locate(struct tables *tables, const struct region *region);

/* While the library is being loaded, this finds too little. */
void tables_load(struct tables *tables, struct live_memory *live);

/* The name of a required item that the JVM does not list, or NULL. */
const char *tables_lack(const struct tables *tables);

/* Reads fields. One that is unknown or unreadable gives 0 and sets `failed`, which stays set. */
struct reader {
	const struct tables *tables;
	struct memory *memory;
	bool failed;
};

/* A small piece of memory, so that many fields cost one read. */
struct copy {
	struct memory memory;
	uint64_t address;
	size_t size;
	char bytes[COPY_MAX_BYTES];
};

/* Copies what it can of the range, and gives a reader of that alone. */
struct reader copy_reader(struct copy *copy, const struct tables *tables, struct memory *memory,
			  uint64_t address, size_t size);

static inline bool vm_has(const struct tables *tables, enum vm_item item)
{
	return tables->entries[item].is_known;
}

static inline uint64_t vm_value(const struct tables *tables, enum vm_item item)
{
	return tables->entries[item].value;
}

/* `object` is 0 for a static field. */
uint64_t read_field(struct reader *reader, uint64_t object, enum vm_item item);

/* An unsigned number of at most 8 bytes. */
uint64_t read_number(struct reader *reader, uint64_t address, size_t size);

/* A C string, cut to fit; empty on failure. */
void read_text(struct reader *reader, uint64_t address, char *text_out, size_t size);

/* A number in the JVM's compressed streams. */
uint32_t vm_varint(const struct tables *tables, struct cursor *cursor);
