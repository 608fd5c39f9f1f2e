/* Reads pclntab, the table from which Go's runtime unwinds and names its own stacks. Untrusted. */
#pragma once

#include "base/buffer.h"
#include "base/memory.h"

enum {
	GO_TOP_OF_STACK = 1,
	GO_WRITES_SP = 2,
	GO_MAX_INLINED = 128,
};

/* The addresses are those of `memory`. */
struct go_table {
	struct memory *memory;
	uint64_t text, text_limit, funcdata;
	uint64_t names, units, files, values, functions;
	uint32_t function_count;
	uint8_t pc_quantum;
	bool has_start_lines; /* Since 1.20, which also changed the records. */
};

struct go_function {
	uint64_t entry, limit;
	uint64_t inline_tree; /* 0 if it has none. */
	uint32_t name, unit;
	uint32_t sp_values, file_values, line_values, inline_values;
	int32_t start_line;
	uint8_t id, flags;
};

/* A function that is active at some pc, perhaps inlined. Its texts are offsets in a buffer. */
struct go_call {
	uint32_t name, file;
	int32_t start_line, line;
	uint8_t id;
};

/* `text` and `funcdata` are from the runtime's moduledata. False if there is no such table. */
bool go_table_open(struct memory *memory, uint64_t header, uint64_t text, uint64_t funcdata,
		   struct go_table *table_out);

bool go_table_find(const struct go_table *table, uint64_t pc, struct go_function *function_out);

/* The first with this name. It searches from the start, where the runtime's own functions are. */
bool go_table_find_named(const struct go_table *table, const char *name,
			 struct go_function *function_out);

/* How far sp is below its value at the function's entry; negative if that is not known. */
int32_t go_table_frame_bytes(const struct go_table *table, const struct go_function *function,
			     uint64_t pc);

/* Gives the innermost first, and returns how many. The last is the function itself. */
size_t go_table_calls(const struct go_table *table, const struct go_function *function, uint64_t pc,
		      struct buffer *texts, struct go_call calls_out[GO_MAX_INLINED]);
