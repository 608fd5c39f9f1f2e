#include "unwind/runtimes/hotspot/sites.h"

enum {
	MAX_SCOPES = 256,
	MAX_PCS_BYTES = 4 << 20,
	SCOPE_BYTES = 15, /* The three numbers that are needed. */
	CALL_BYTES = 8,
};

static int32_t pc_field(const struct tables *tables, struct cursor record, enum vm_item item)
{
	cursor_take(&record, vm_value(tables, item));
	return (int32_t)cursor_int(&record, 4);
}

/*
 * The JVM describes the end of each call and safepoint, so a pc belongs to the next description.
 * Gives the offset of its scope, or 0 for none.
 */
static bool find_scope(struct code *code, struct site *site, uint64_t pc, bool is_return,
		       uint32_t *scope_out)
{
	const struct blob *blob = site->blob;
	size_t size = blob->pcs_limit - blob->pcs, stride = vm_value(code->tables, VM_PC_SIZEOF);
	int64_t offset = (int64_t)(pc - blob->code_start);

	if (size > MAX_PCS_BYTES || !stride)
		return false;

	char *bytes = buffer_reserve(&code->scratch, size);

	if (!memory_read(&code->live->memory, blob->pcs, bytes, size))
		return false;
	for (size_t at = 0; stride <= size - at; at += stride) {
		struct cursor record = cursor_over(bytes + at, stride);
		int32_t described = pc_field(code->tables, record, VM_PC_OFFSET);

		if (described < offset + !is_return)
			continue;
		site->is_resumable |= described == offset;
		*scope_out = pc_field(code->tables, record, VM_PC_SCOPE);
		break;
	}
	return true;
}

/* A blob keeps its methods loaded, so any look at one since the blob was found will do. */
static bool add_scope(struct code *code, struct site *site, struct scope *scopes, uint64_t address,
		      uint32_t index)
{
	const struct method *method = method_find(code, address, site->blob->found_ns);

	if (!method || site->scope_count == MAX_SCOPES)
		return false;
	scopes[site->scope_count++] =
		(struct scope){ method, method_line(code->tables, method, index) };
	return true;
}

static bool read_scopes(struct code *code, struct site *site, struct scope *scopes, uint32_t offset)
{
	const struct blob *blob = site->blob;
	struct reader reader = code_reader(code);

	if (!offset)
		return add_scope(code, site, scopes, blob->method, 0);
	while (offset) {
		uint8_t bytes[SCOPE_BYTES];
		struct cursor scope =
			cursor_over(bytes, reader.memory->read(reader.memory, blob->scopes + offset,
							       bytes, sizeof(bytes)));

		offset = vm_varint(code->tables, &scope);

		uint64_t slot = vm_varint(code->tables, &scope) - 1;
		uint32_t index = vm_varint(code->tables, &scope); /* From 1; 0 is the entry. */

		if (scope.failed ||
		    !add_scope(code, site, scopes,
			       read_number(&reader, blob->metadata + 8 * slot, 8), index - !!index))
			return false;
	}
	return true;
}

static bool read_instructions(struct code *code, struct site *site, uint64_t pc, bool is_return)
{
	struct memory *memory = &code->live->memory;
	uint8_t bytes[POSTURE_CODE_BYTES];

	if (is_return) {
		if (!memory_read(memory, pc - CALL_BYTES, bytes, CALL_BYTES))
			return false;
		site->is_resumable = posture_follows_call(code->arch, bytes, CALL_BYTES);
	} else {
		size_t size = memory->read(memory, pc, bytes, sizeof(bytes));

		site->posture = posture_at(code->arch, site->blob, pc, cursor_over(bytes, size));
	}
	return true;
}

static struct site *load(struct code *code, struct blob *blob, uint64_t pc, bool is_return)
{
	struct site site = { .blob = blob, .is_resumable = blob->kind == BLOB_INTERPRETER };
	struct scope scopes[MAX_SCOPES];
	uint32_t offset = 0;

	if (blob->kind != BLOB_INTERPRETER && !read_instructions(code, &site, pc, is_return))
		return NULL;
	if (blob->kind == BLOB_METHOD &&
	    !((site.posture.is_partial || find_scope(code, &site, pc, is_return, &offset)) &&
	      read_scopes(code, &site, scopes, offset) && blob_has_lasted(code, blob)))
		return NULL;

	size_t scopes_size = site.scope_count * sizeof(*scopes);
	struct site *kept = arena_alloc(&code->arena, sizeof(site) + scopes_size);

	*kept = site;
	memcpy(kept->scopes, scopes, scopes_size);
	map_put_pointer(&code->sites, site_key(pc, is_return), kept);
	return kept;
}

const struct site *site_find(struct code *code, uint64_t pc, bool is_return)
{
	if (!code_heaps_hold(&code->heaps, pc))
		return NULL;

	struct site *site = map_get_pointer(&code->sites, site_key(pc, is_return));

	if (!site || !blob_is_current(code, site->blob)) {
		struct blob *blob = blob_find(code, pc - is_return);

		if (blob && site)
			blob->replaced_ns = blob->found_ns;
		site = blob ? load(code, blob, pc, is_return) : NULL;
	}
	return site && !code_is_ambiguous(code, site->blob->replaced_ns) ? site : NULL;
}
