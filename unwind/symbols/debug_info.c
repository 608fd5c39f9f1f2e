#include "unwind/symbols/debug_info.h"

#include <dwarf.h>

#include "base/cursor.h"
#include "base/map.h"
#include "unwind/symbols/ranges.h"

enum {
	RANGES_MAX = 4 << 20, /* In the list of units, and in each unit. */
	NESTING_MAX = 256,
	LINE_PROGRAM_MAX_BYTES = 8 << 20, /* One byte of it can cost libdw a hundred. */
	LINE_BYTES = 64,		  /* About what libdw keeps for each row. */
	NO_CALLER = UINT32_MAX,
};

/* A function, or one inlined copy of a function. */
struct instance {
	Dwarf_Off offset;
	uint32_t caller; /* The instance that it is inlined into. */
};

struct unit {
	Dwarf_Die die;
	VEC(struct instance) instances; /* A caller comes before what is inlined into it. */
	range_list ranges;		/* Their values index `instances`. */
	Dwarf_Files *files;		/* NULL without a usable line table. */
};

struct debug_info {
	struct dwarf_file main, shared;
	struct map units; /* Those that were decoded, by 1 + the offset of their entry. */
	/* The values are offsets within units. The second list is made when the first fails. */
	range_list announced, listed;
	bool has_listed;
	struct dwarf_names names;
	struct effort effort;
	size_t decoded_bytes;
	bool damaged;
};

/* Returns whether the entry has any code. */
static bool add_ranges(struct debug_info *info, Dwarf_Die *die, range_list *ranges, uint64_t value)
{
	size_t before = ranges->count;
	Dwarf_Addr base, start, end;
	ptrdiff_t next = 0;

	while (ranges->count < RANGES_MAX && effort_step(&info->effort) &&
	       (next = dwarf_ranges(die, next, &base, &start, &end)) > 0) {
		if (start >= info->main.code_start)
			ranges_add(ranges, start, end, value);
	}
	info->damaged |= ranges->count == RANGES_MAX;
	return ranges->count > before;
}

/* The size of a DWARF table, and with it the size of the offsets in it. */
static uint64_t take_length(struct cursor *cursor, size_t *offset_bytes_out)
{
	uint64_t length = cursor_uint(cursor, 4);

	*offset_bytes_out = length == DWARF3_LENGTH_64_BIT ? 8 : 4;
	return length == DWARF3_LENGTH_64_BIT ? cursor_uint(cursor, 8) : length;
}

static void announce_unit(struct debug_info *info, struct cursor *aranges)
{
	const uint8_t *head = aranges->next;
	size_t offset_bytes;
	uint64_t length = take_length(aranges, &offset_bytes);
	const uint8_t *bytes = cursor_take(aranges, length);
	struct cursor set = cursor_over(bytes, bytes ? length : 0);
	unsigned version = cursor_uint(&set, 2);
	uint64_t unit_offset = cursor_uint(&set, offset_bytes);
	size_t word = cursor_uint(&set, 1), segment_bytes = cursor_uint(&set, 1);

	if (version != 2 || (word != 4 && word != 8) || segment_bytes)
		return;
	cursor_take(&set, -(size_t)(set.next - head) % (2 * word));
	while (cursor_left(&set) >= 2 * word && info->announced.count < RANGES_MAX) {
		uint64_t start = cursor_uint(&set, word), size = cursor_uint(&set, word);

		if (start >= info->main.code_start)
			ranges_add(&info->announced, start, start + size, unit_offset);
	}
}

/* .debug_aranges is quick to read, but often absent, and may cover only some units. */
static void announce_units(struct debug_info *info)
{
	for (struct cursor aranges = info->main.aranges;
	     cursor_left(&aranges) && effort_step(&info->effort);)
		announce_unit(info, &aranges);
	ranges_sort(&info->announced);
}

static void list_units(struct debug_info *info)
{
	Dwarf_CU *handle = NULL;
	Dwarf_Die die;
	uint8_t type;
	int status;

	info->has_listed = true;
	/* Asking for the split unit too would make libdw open a path that the file names. */
	while (!(status = dwarf_get_units(info->main.dwarf, handle, &handle, NULL, &type, &die,
					  NULL)) &&
	       effort_step(&info->effort)) {
		if (type == DW_UT_compile || type == DW_UT_skeleton)
			add_ranges(info, &die, &info->listed, dwarf_dieoffset(&die));
		info->damaged |= !type;
	}
	info->damaged |= status < 0;
	ranges_sort(&info->listed);
}

struct debug_info *debug_info_create(struct dwarf_file *main, struct dwarf_file *shared)
{
	struct debug_info *info = xcalloc(1, sizeof(*info));

	info->main = *main;
	info->shared = *shared;
	*main = *shared = (struct dwarf_file){ 0 };
	if (info->shared.dwarf)
		dwarf_setalt(info->main.dwarf, info->shared.dwarf);
	effort_begin(&info->effort);
	announce_units(info);
	return info;
}

void debug_info_destroy(struct debug_info *info)
{
	if (!info)
		return;
	map_each(slot, &info->units) {
		struct unit *unit = slot->pointer;

		vec_deinit(&unit->instances);
		vec_deinit(&unit->ranges);
		free(unit);
	}
	map_deinit(&info->units);
	vec_deinit(&info->announced);
	vec_deinit(&info->listed);
	dwarf_names_deinit(&info->names);
	dwarf_file_close(&info->main);
	dwarf_file_close(&info->shared);
	free(info);
}

static bool may_hold_code(int tag)
{
	switch (tag) {
	case DW_TAG_subprogram:
	case DW_TAG_inlined_subroutine:
	case DW_TAG_lexical_block:
	case DW_TAG_try_block:
	case DW_TAG_catch_block:
	case DW_TAG_namespace:
	case DW_TAG_module:
	case DW_TAG_class_type:
	case DW_TAG_structure_type:
	case DW_TAG_union_type:
	case DW_TAG_enumeration_type:
		return true;
	default:
		return false;
	}
}

static void index_children(struct debug_info *info, struct unit *unit, Dwarf_Die *parent,
			   uint32_t caller, int depth);

static void index_entry(struct debug_info *info, struct unit *unit, Dwarf_Die *die, uint32_t caller,
			int depth)
{
	int tag = dwarf_tag(die);
	bool inlined = tag == DW_TAG_inlined_subroutine;

	if (!may_hold_code(tag) || (inlined && caller == NO_CALLER))
		return;
	if (inlined || tag == DW_TAG_subprogram) {
		struct instance instance = { dwarf_dieoffset(die), inlined ? caller : NO_CALLER };
		bool has_code = add_ranges(info, die, &unit->ranges, unit->instances.count);

		/* An inlined copy with no code of its own may still have one inlined into it. */
		caller = NO_CALLER;
		if ((has_code || inlined) && unit->instances.count < RANGES_MAX) {
			caller = unit->instances.count;
			vec_push(&unit->instances, instance);
		}
	}
	if (depth < NESTING_MAX)
		index_children(info, unit, die, caller, depth + 1);
}

static void index_children(struct debug_info *info, struct unit *unit, Dwarf_Die *parent,
			   uint32_t caller, int depth)
{
	Dwarf_Die die;
	int status = dwarf_child(parent, &die);

	for (; !status && effort_step(&info->effort); status = dwarf_siblingof(&die, &die))
		index_entry(info, unit, &die, caller, depth);
	info->damaged |= status < 0;
}

static bool line_program_fits(struct cursor program, Dwarf_Word offset)
{
	size_t offset_bytes;

	cursor_take(&program, offset);
	return take_length(&program, &offset_bytes) <= LINE_PROGRAM_MAX_BYTES && !program.failed;
}

static void decode_lines(struct debug_info *info, struct unit *unit)
{
	Dwarf_Attribute attribute;
	Dwarf_Lines *lines;
	Dwarf_Word offset;
	size_t count = 0;

	if (!dwarf_attr(&unit->die, DW_AT_stmt_list, &attribute))
		return;
	if (dwarf_formudata(&attribute, &offset) ||
	    !line_program_fits(info->main.line_programs, offset) ||
	    dwarf_getsrclines(&unit->die, &lines, &count) ||
	    dwarf_getsrcfiles(&unit->die, &unit->files, NULL))
		info->damaged = true;
	info->decoded_bytes += count * LINE_BYTES;
}

static void decode_unit(struct debug_info *info, struct unit *unit)
{
	decode_lines(info, unit);
	index_children(info, unit, &unit->die, NO_CALLER, 0);
	ranges_sort(&unit->ranges);
	info->decoded_bytes += ranges_size_bytes(&unit->ranges) +
			       unit->instances.capacity * sizeof(struct instance);
}

static struct unit *unit_around(struct debug_info *info, Dwarf_Off offset)
{
	Dwarf_Die within, die;

	if (!dwarf_offdie(info->main.dwarf, offset, &within) ||
	    !dwarf_diecu(&within, &die, NULL, NULL))
		return NULL;

	uint64_t key = 1 + dwarf_dieoffset(&die);
	struct unit *unit = map_get_pointer(&info->units, key);

	if (!unit) {
		unit = xmemdup(&(struct unit){ .die = die }, sizeof(*unit));
		map_put_pointer(&info->units, key, unit);
		decode_unit(info, unit);
	}
	return unit;
}

static uint32_t innermost_instance(const struct unit *unit, uint64_t address)
{
	const struct range *range = NULL;
	uint32_t innermost = NO_CALLER;

	while ((range = ranges_next_holding(&unit->ranges, address, range))) {
		if (range->value < unit->instances.count &&
		    (innermost == NO_CALLER || range->value > innermost))
			innermost = range->value;
	}
	return innermost;
}

static void set_file(struct source_frame *frame, struct unit *unit, const char *file)
{
	Dwarf_Attribute attribute;
	const char *directory =
		dwarf_formstring(dwarf_attr(&unit->die, DW_AT_comp_dir, &attribute));

	frame->file = file;
	/* libdw has already joined a relative one, as reproducible builds have it. */
	frame->directory =
		file && *file != '/' && directory && *directory == '/' ? directory : NULL;
}

static struct source_frame place_of_address(struct unit *unit, uint64_t address)
{
	Dwarf_Line *row = unit->files ? dwarf_getsrc_die(&unit->die, address) : NULL;
	struct source_frame frame = { 0 };

	if (row && !dwarf_lineno(row, &frame.line))
		set_file(&frame, unit, dwarf_linesrc(row, NULL, NULL));
	return frame;
}

static int line_in(Dwarf_Attribute *attribute)
{
	Dwarf_Word line;

	return dwarf_formudata(attribute, &line) || line > INT32_MAX ? 0 : line;
}

static struct source_frame place_of_call(struct unit *unit, Dwarf_Die *inlined)
{
	Dwarf_Attribute attribute;
	Dwarf_Word file;
	struct source_frame frame = { .line = line_in(
					      dwarf_attr(inlined, DW_AT_call_line, &attribute)) };

	if (unit->files &&
	    !dwarf_formudata(dwarf_attr(inlined, DW_AT_call_file, &attribute), &file))
		set_file(&frame, unit, dwarf_filesrc(unit->files, file, NULL, NULL));
	return frame;
}

/*
 * GCC splits a function and may inline the second part back. That looks like a call from the
 * function's first line to itself, but no such call was made.
 */
static bool is_rejoined_part(const struct source_frame *callee, const struct source_frame *caller)
{
	return callee->function.name == caller->function.name && caller->line == caller->start_line;
}

static void find_in_unit(struct debug_info *info, struct unit *unit, uint64_t address,
			 source_frame_list *frames)
{
	struct source_frame frame = place_of_address(unit, address);
	uint32_t index = innermost_instance(unit, address);
	Dwarf_Attribute attribute;
	Dwarf_Die die;

	if (index == NO_CALLER && frame.file)
		vec_push(frames, frame);
	while (index != NO_CALLER) {
		const struct instance *instance = &unit->instances.items[index];

		if (!dwarf_offdie(info->main.dwarf, instance->offset, &die)) {
			frames->count = 0;
			return;
		}
		frame.function = dwarf_names_get(&info->names, &die, &info->effort);
		frame.start_line = line_in(dwarf_attr_integrate(&die, DW_AT_decl_line, &attribute));
		if ((frame.function.name || instance->caller == NO_CALLER) &&
		    !(frames->count && is_rejoined_part(&vec_last(frames), &frame)))
			vec_push(frames, frame);
		frame = place_of_call(unit, &die);
		index = instance->caller;
	}
}

static void find_by_ranges(struct debug_info *info, const range_list *ranges, uint64_t address,
			   source_frame_list *frames)
{
	const struct range *range = NULL;

	while (!frames->count && !info->effort.exhausted &&
	       (range = ranges_next_holding(ranges, address, range))) {
		struct unit *unit = unit_around(info, range->value);

		if (unit)
			find_in_unit(info, unit, address, frames);
		effort_charge(&info->effort);
	}
}

void debug_info_find(struct debug_info *info, uint64_t address, source_frame_list *frames)
{
	frames->count = 0;
	effort_begin(&info->effort);
	find_by_ranges(info, &info->announced, address, frames);
	if (!frames->count && !info->has_listed)
		list_units(info);
	find_by_ranges(info, &info->listed, address, frames);
	if (info->effort.exhausted)
		frames->count = 0; /* They may be from half an index. */
}

bool debug_info_is_damaged(const struct debug_info *info)
{
	return info->damaged || info->effort.exhausted;
}

size_t debug_info_size_bytes(const struct debug_info *info)
{
	return info->main.size_bytes + info->shared.size_bytes + info->decoded_bytes +
	       ranges_size_bytes(&info->announced) + ranges_size_bytes(&info->listed) +
	       dwarf_names_size_bytes(&info->names);
}
