/* A code object's names and lines, copied into one flat record that can be compared as bytes. */
#pragma once

#include "unwind/runtimes/python/objects.h"

struct code_record {
	uint64_t address;
	uint32_t size;		    /* Of the whole record: a multiple of 8. */
	uint32_t instruction_count; /* From 3.11 on. */
	int32_t first_line;
	uint32_t file_offset, table_offset, table_size; /* In `bytes`. */
	char bytes[];					/* The name, the file, the line table. */
};

/* Appends a record, or nothing if there is no code object there. out->size is a multiple of 8. */
bool code_record_add(struct reader *reader, uint64_t address, struct buffer *out);

/*
 * The line of the instruction that many bytes into the bytecode, or 0 if it has none. A frame that
 * has not begun has a negative offset.
 */
int32_t code_record_line(const struct code_record *record, int minor, int64_t offset);
