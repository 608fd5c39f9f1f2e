/* Finds the runtime's variables by their shape, since a stripped program does not name them. */
#pragma once

#include "base/buffer.h"
#include "unwind/layout.h"
#include "unwind/runtimes/go/version.h"

enum {
	GO_MAX_M_LISTS = 16
};

/* Addresses in the process. */
struct go_globals {
	uint64_t table, text, funcdata;
	uint64_t all_gs;       /* A slice. */
	uint64_t wait_reasons; /* An array of strings; 0 if it was not found. */

	/* Variables that pointed at an m. One of them heads the list of all. */
	uint64_t m_lists[GO_MAX_M_LISTS];
	size_t m_list_count;
	uint16_t m_link; /* The offset of m.alllink, which even patch releases have moved. */
};

/* False until the runtime has started. `memory` is the process's. */
bool go_globals_find(const struct region *region, const struct go_layout *layout,
		     struct memory *memory, struct go_globals *globals_out);

/* Appends a Go string, given the address of its pointer and length. False if it is not short. */
bool go_string_read(struct memory *memory, uint64_t address, struct buffer *text_out);
