/*
 * Files, lines and inlined functions from DWARF. A unit is decoded and indexed when the first
 * address in it is looked up.
 */
#pragma once

#include "unwind/symbols/dwarf_file.h"
#include "unwind/symbols/dwarf_names.h"

struct source_frame {
	struct function_name function;
	const char *directory; /* To put before `file`; may be NULL. */
	const char *file;      /* May be NULL. */
	int line, start_line;  /* 0 if unknown. */
};

typedef VEC(struct source_frame) source_frame_list;

/* Takes over both files. `shared` is the one that dwz moved common entries to, or a closed one. */
struct debug_info *debug_info_create(struct dwarf_file *main, struct dwarf_file *shared);
void debug_info_destroy(struct debug_info *info);

/*
 * Replaces `frames` with those at an address of the debug file: the innermost inlined function
 * first, the real one last. Their strings live as long as `info`.
 */
void debug_info_find(struct debug_info *info, uint64_t address, source_frame_list *frames);

/* Whether some of the data could not be used, because it is damaged or past a limit. */
bool debug_info_is_damaged(const struct debug_info *info);

/* It grows as units are decoded. */
size_t debug_info_size_bytes(const struct debug_info *info);
