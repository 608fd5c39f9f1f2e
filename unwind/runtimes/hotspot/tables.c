#include "unwind/runtimes/hotspot/tables.h"

#include "base/map.h"
#include "unwind/runtimes/prefetch.h"
#include "unwind/runtimes/runtime.h"

enum {
	MAX_ALIASES = 3,
	MAX_ROWS = 8192,
	MAX_ROW_BYTES = 128,
	NAME_BYTES = 96,
	VARINT_MAX_BYTES = 5,
	VARINT_LOW_CODES = 192,
	FIRST_BIASED_VERSION = 20, /* From then on, a stream has no zero bytes. */
};

/* An item goes by at most one of its names in any version. A bare type stands for its size. */
static const char *const item_names[VM_ITEM_COUNT][MAX_ALIASES] = {
	[VM_RELEASE] = { "Abstract_VM_Version::_s_vm_release" },
	[VM_MAJOR_VERSION] = { "Abstract_VM_Version::_vm_major_version" },
	[VM_INFO] = { "Abstract_VM_Version::_s_internal_vm_info_string" },
	[VM_COMMAND] = { "Arguments::_java_command" },
	[VM_CALL_STUB_RETURN] = { "StubRoutines::_call_stub_return_address" },
	[VM_WRAPPER_ANCHOR] = { "JavaCallWrapper::_anchor" },
	[VM_ANCHOR_SP] = { "JavaFrameAnchor::_last_Java_sp" },
	[VM_ANCHOR_PC] = { "JavaFrameAnchor::_last_Java_pc" },
	[VM_ANCHOR_FP] = { "JavaFrameAnchor::_last_Java_fp" },
	[VM_ONLY_HEAP] = { "CodeCache::_heap" },
	[VM_HEAPS] = { "CodeCache::_heaps" },
	[VM_LIST_LENGTH] = { "GrowableArrayBase::_len", "GenericGrowableArray::_len" },
	[VM_LIST_ITEMS] = { "GrowableArray<int>::_data" },
	[VM_HEAP_MEMORY] = { "CodeHeap::_memory" },
	[VM_HEAP_SEGMENT_MAP] = { "CodeHeap::_segmap" },
	[VM_HEAP_SEGMENT_SHIFT] = { "CodeHeap::_log2_segment_size" },
	[VM_SPACE_START] = { "VirtualSpace::_low_boundary" },
	[VM_SPACE_LIMIT] = { "VirtualSpace::_high_boundary" },
	[VM_BLOCK_SIZEOF] = { "HeapBlock" },
	[VM_BLOCK_USED] = { "HeapBlock::Header::_used" },
	[VM_BLOB_NAME] = { "CodeBlob::_name" },
	[VM_BLOB_SIZE] = { "CodeBlob::_size" },
	[VM_BLOB_FRAME_WORDS] = { "CodeBlob::_frame_size" },
	[VM_BLOB_FRAME_COMPLETE] = { "CodeBlob::_frame_complete_offset" },
	[VM_BLOB_CODE] = { "CodeBlob::_code_offset", "CodeBlob::_code_begin" },
	[VM_BLOB_DATA] = { "CodeBlob::_data_offset" },
	[VM_BLOB_MUTABLE_DATA] = { "CodeBlob::_mutable_data" },
	[VM_BLOB_RELOCATION_SIZE] = { "CodeBlob::_relocation_size" },
	[VM_NMETHOD_SIZEOF] = { "nmethod" },
	[VM_NMETHOD_METHOD] = { "nmethod::_method", "CompiledMethod::_method" },
	[VM_NMETHOD_ID] = { "nmethod::_compile_id" },
	[VM_NMETHOD_ENTRY] = { "nmethod::_verified_entry_point",
			       "nmethod::_verified_entry_offset" },
	[VM_NMETHOD_STUBS] = { "nmethod::_stub_offset" },
	[VM_NMETHOD_PCS] = { "nmethod::_scopes_pcs_offset" },
	[VM_NMETHOD_SCOPES] = { "nmethod::_scopes_data_offset",
				"CompiledMethod::_scopes_data_begin" },
	[VM_NMETHOD_DEOPT] = { "nmethod::_deoptimize_offset",
			       "CompiledMethod::_deopt_handler_begin",
			       "nmethod::_deopt_handler_offset" },
	[VM_NMETHOD_HANDLE_DEOPT] = { "nmethod::_deoptimize_mh_offset",
				      "CompiledMethod::_deopt_mh_handler_begin",
				      "nmethod::_deopt_mh_handler_offset" },
	[VM_NMETHOD_ORIGINAL_PC] = { "nmethod::_orig_pc_offset" },
	[VM_NMETHOD_IMMUTABLE_DATA] = { "nmethod::_immutable_data" },
	[VM_NMETHOD_DEPENDENCIES] = { "nmethod::_dependencies_offset" },
	[VM_NMETHOD_METADATA] = { "nmethod::_metadata_offset" },
	[VM_PC_SIZEOF] = { "PcDesc" },
	[VM_PC_OFFSET] = { "PcDesc::_pc_offset" },
	[VM_PC_SCOPE] = { "PcDesc::_scope_decode_offset" },
	[VM_METHOD_CONST] = { "Method::_constMethod" },
	[VM_CONST_SIZEOF] = { "ConstMethod" },
	[VM_CONST_WORDS] = { "ConstMethod::_constMethod_size" },
	[VM_CONST_POOL] = { "ConstMethod::_constants" },
	[VM_CONST_FLAGS] = { "ConstMethod::_flags", "ConstMethod::_flags._flags" },
	[VM_CONST_HAS_LINES] = { "ConstMethod::_has_linenumber_table",
				 "ConstMethodFlags::_misc_has_linenumber_table" },
	[VM_CONST_CODE_SIZE] = { "ConstMethod::_code_size" },
	[VM_CONST_NAME] = { "ConstMethod::_name_index" },
	[VM_POOL_SIZEOF] = { "ConstantPool" },
	[VM_POOL_HOLDER] = { "ConstantPool::_pool_holder" },
	[VM_POOL_SOURCE] = { "ConstantPool::_source_file_name_index" },
	[VM_CLASS_NAME] = { "Klass::_name" },
	[VM_CLASS_SOURCE] = { "InstanceKlass::_source_file_name_index" },
	[VM_CLASS_POOL] = { "InstanceKlass::_constants" },
	[VM_CLASS_FIELDS] = { "InstanceKlass::_fields" },
	[VM_CLASS_FIELD_COUNT] = { "InstanceKlass::_java_fields_count" },
	[VM_CLASS_FIELD_STREAM] = { "InstanceKlass::_fieldinfo_stream" },
	[VM_SYMBOL_LENGTH] = { "Symbol::_length" },
	[VM_SYMBOL_BODY] = { "Symbol::_body" },
	[VM_FIRST_THREAD] = { "Threads::_thread_list" },
	[VM_THREADS] = { "ThreadsSMRSupport::_java_thread_list" },
	[VM_THREADS_LENGTH] = { "ThreadsList::_length" },
	[VM_THREADS_ITEMS] = { "ThreadsList::_threads" },
	[VM_THREAD_NEXT] = { "JavaThread::_next" },
	[VM_THREAD_ANCHOR] = { "JavaThread::_anchor" },
	[VM_THREAD_DEOPTIMIZING] = { "JavaThread::_vframe_array_head" },
	[VM_THREAD_OS] = { "JavaThread::_osthread", "Thread::_osthread" },
	[VM_THREAD_OBJECT] = { "JavaThread::_threadObj" },
	[VM_OS_THREAD_ID] = { "OSThread::_thread_id" },
	[VM_THREAD_CLASS] = { "SystemDictionary::_well_known_klasses[SystemDictionary::Thread_klass_knum]",
			      "vmClasses::_klasses[static_cast<int>(vmClassID::Thread_klass_knum)]" },
	[VM_STRING_CLASS] = { "SystemDictionary::_well_known_klasses[SystemDictionary::String_klass_knum]",
			      "vmClasses::_klasses[static_cast<int>(vmClassID::String_klass_knum)]" },
	[VM_OOP_BASE] = { "Universe::_narrow_oop._base", "CompressedOops::_narrow_oop._base",
			  "CompressedOops::_base" },
	[VM_OOP_SHIFT] = { "Universe::_narrow_oop._shift", "CompressedOops::_narrow_oop._shift",
			   "CompressedOops::_shift" },
	[VM_Z_LOAD_SHIFT] = { "ZGlobalsForVMStructs::_ZPointerLoadShift" },
	[VM_FLAGS] = { "JVMFlag::flags", "Flag::flags" },
	[VM_FLAG_COUNT] = { "JVMFlag::numFlags", "Flag::numFlags" },
	[VM_FLAG_SIZEOF] = { "JVMFlag", "Flag" },
	[VM_FLAG_NAME] = { "JVMFlag::_name", "Flag::_name" },
	[VM_FLAG_ADDRESS] = { "JVMFlag::_addr", "Flag::_addr" },
};

/* Each table has its address, its stride, the column of its names and that of its values first. */
enum {
	STRUCTS = 0,
	STRUCT_FIELD = 4,
	STRUCT_TYPE,
	STRUCT_IS_STATIC,
	STRUCT_ADDRESS,
	TYPES,
	CONSTANTS = TYPES + 4,
	STRIDE = 1,
	NAME_COLUMN,
	VALUE_COLUMN,
};

static const char *const symbol_names[TABLE_SYMBOL_COUNT] = {
	"gHotSpotVMStructs",
	"gHotSpotVMStructEntryArrayStride",
	"gHotSpotVMStructEntryTypeNameOffset",
	"gHotSpotVMStructEntryOffsetOffset",
	"gHotSpotVMStructEntryFieldNameOffset",
	"gHotSpotVMStructEntryTypeStringOffset",
	"gHotSpotVMStructEntryIsStaticOffset",
	"gHotSpotVMStructEntryAddressOffset",
	"gHotSpotVMTypes",
	"gHotSpotVMTypeEntryArrayStride",
	"gHotSpotVMTypeEntryTypeNameOffset",
	"gHotSpotVMTypeEntrySizeOffset",
	"gHotSpotVMIntConstants",
	"gHotSpotVMIntConstantEntryArrayStride",
	"gHotSpotVMIntConstantEntryNameOffset",
	"gHotSpotVMIntConstantEntryValueOffset",
};

/* Any other type is as wide as a pointer. */
static const struct {
	const char *name;
	uint8_t size;
	bool is_signed;
} narrow_types[] = {
	{ "bool", 1, false },
	{ "u2", 2, false },
	{ "unsigned short", 2, false },
	{ "int16_t", 2, true },
	{ "uint16_t", 2, false },
	{ "int", 4, true },
	{ "u4", 4, false },
	{ "const uint", 4, false },
	{ "pid_t", 4, true },
	{ "OSThread::thread_id_t", 4, true },
};

struct loading {
	struct tables *tables;
	struct reader rows, texts;
	struct prefetch row_bytes, text_bytes;
	uint64_t columns[TABLE_SYMBOL_COUNT];
	struct map items; /* By a hash of the name; one more than the item. */
};

static size_t read_copy(struct memory *memory, uint64_t address, void *bytes_out, size_t size)
{
	struct copy *copy = CONTAINER_OF(memory, struct copy, memory);
	uint64_t offset = address - copy->address;

	if (offset > copy->size || size > copy->size - offset)
		return 0;
	memcpy(bytes_out, copy->bytes + offset, size);
	return size;
}

struct reader copy_reader(struct copy *copy, const struct tables *tables, struct memory *memory,
			  uint64_t address, size_t size)
{
	copy->memory.read = read_copy;
	copy->address = address;
	copy->size = memory->read(memory, address, copy->bytes, MIN(size, sizeof(copy->bytes)));
	return (struct reader){ tables, &copy->memory, false };
}

uint64_t read_number(struct reader *reader, uint64_t address, size_t size)
{
	uint64_t value = 0;

	reader->failed = reader->failed || !memory_read(reader->memory, address, &value, size);
	return reader->failed ? 0 : value;
}

uint64_t read_field(struct reader *reader, uint64_t object, enum vm_item item)
{
	const struct vm_entry *field = &reader->tables->entries[item];

	if (!field->size) {
		reader->failed = true;
		return 0;
	}

	uint64_t value = read_number(reader, object + field->value, field->size);
	struct cursor bytes = cursor_over(&value, sizeof(value));

	return field->is_signed ? (uint64_t)cursor_int(&bytes, field->size) : value;
}

void read_text(struct reader *reader, uint64_t address, char *text_out, size_t size)
{
	size_t got =
		address ? reader->memory->read(reader->memory, address, text_out, size - 1) : 0;

	text_out[got] = '\0';
}

uint32_t vm_varint(const struct tables *tables, struct cursor *cursor)
{
	uint32_t bias = tables->major_version >= FIRST_BIASED_VERSION, value = 0;

	for (int i = 0; i < VARINT_MAX_BYTES; i++) {
		uint32_t byte = cursor_uint(cursor, 1);

		value += (byte - bias) << 6 * i;
		if (byte < VARINT_LOW_CODES)
			break;
	}
	return value;
}

bool tables_locate(struct tables *tables, const struct region *region)
{
	for (size_t i = 0; i < TABLE_SYMBOL_COUNT; i++) {
		tables->symbols[i] = runtime_symbol(region, symbol_names[i]);
		if (!tables->symbols[i])
			return false;
	}
	return true;
}

static uint64_t cell(struct loading *loading, uint64_t row, int column, size_t size)
{
	return read_number(&loading->rows, row + loading->columns[column], size);
}

static void text_cell(struct loading *loading, uint64_t row, int column, char *text_out)
{
	read_text(&loading->texts, cell(loading, row, column, 8), text_out, NAME_BYTES);
}

static struct vm_entry read_struct_row(struct loading *loading, uint64_t row)
{
	int column = cell(loading, row, STRUCT_IS_STATIC, 4) ? STRUCT_ADDRESS : VALUE_COLUMN;
	struct vm_entry field = { .value = cell(loading, row, column, 8), .size = 8 };
	char type[NAME_BYTES];

	text_cell(loading, row, STRUCT_TYPE, type);
	field.is_handle = strcmp(type, "OopHandle") == 0;
	for (size_t i = 0; i < ARRAY_SIZE(narrow_types); i++) {
		if (strcmp(type, narrow_types[i].name) == 0) {
			field.size = narrow_types[i].size;
			field.is_signed = narrow_types[i].is_signed;
		}
	}
	return field;
}

static void load_row(struct loading *loading, int table, uint64_t row)
{
	char name[2 * NAME_BYTES + 2];

	text_cell(loading, row, table + NAME_COLUMN, name);
	if (table == STRUCTS)
		text_cell(loading, row, STRUCT_FIELD, stpcpy(name + strlen(name), "::"));

	uint64_t number = map_get(&loading->items, hash_text(name));

	if (!number)
		return;

	struct vm_entry *entry = &loading->tables->entries[number - 1];

	if (table == STRUCTS)
		*entry = read_struct_row(loading, row);
	else
		entry->value = (int32_t)cell(loading, row, table + VALUE_COLUMN, 4);
	entry->is_known = true;
}

static void load_table(struct loading *loading, int table)
{
	uint64_t start = loading->columns[table], stride = loading->columns[table + STRIDE], name;
	size_t count = 0;

	if (!stride || stride > MAX_ROW_BYTES)
		return;
	loading->rows.failed = false;
	prefetch_want(&loading->row_bytes, start, MAX_ROWS / 4 * stride);
	prefetch_fetch(&loading->row_bytes);
	for (uint64_t row = start;
	     count < MAX_ROWS && (name = cell(loading, row, table + NAME_COLUMN, 8));
	     row += stride, count++) {
		prefetch_want(&loading->text_bytes, name, NAME_BYTES);
		if (table == STRUCTS)
			prefetch_want(&loading->text_bytes, cell(loading, row, STRUCT_FIELD, 8),
				      NAME_BYTES);
	}
	prefetch_fetch(&loading->text_bytes);
	for (size_t i = 0; i < count; i++)
		load_row(loading, table, start + i * stride);
}

void tables_load(struct tables *tables, struct live_memory *live)
{
	struct loading loading = { .tables = tables };
	struct reader reader = { tables, &live->memory, false };

	memset(tables->entries, 0, sizeof(tables->entries));
	for (size_t i = 0; i < TABLE_SYMBOL_COUNT; i++)
		loading.columns[i] = read_number(&reader, tables->symbols[i], 8);
	for (size_t item = 0; item < VM_ITEM_COUNT; item++) {
		for (size_t i = 0; i < MAX_ALIASES && item_names[item][i]; i++)
			map_put(&loading.items, hash_text(item_names[item][i]), item + 1);
	}
	prefetch_begin(&loading.row_bytes, live);
	prefetch_begin(&loading.text_bytes, live);
	loading.rows.memory = &loading.row_bytes.memory;
	loading.texts.memory = &loading.text_bytes.memory;
	load_table(&loading, STRUCTS);
	load_table(&loading, TYPES);
	load_table(&loading, CONSTANTS);
	prefetch_deinit(&loading.row_bytes);
	prefetch_deinit(&loading.text_bytes);
	map_deinit(&loading.items);

	/* The JVM in JDK 8 calls itself version 25. */
	tables->major_version =
		vm_has(tables, VM_ONLY_HEAP) ? 8 : (int)read_field(&reader, 0, VM_MAJOR_VERSION);
}

const char *tables_lack(const struct tables *tables)
{
	for (size_t item = 0; item < VM_FIRST_OPTIONAL; item++) {
		if (!vm_has(tables, item))
			return item_names[item][0];
	}
	return NULL;
}
