/* Reads numbers and strings from untrusted memory, as a cursor does from bytes. */
#pragma once

#include "base/memory.h"

enum {
	CLR_TEXT_BYTES = 512 /* Longer names are cut. */
};

/* After a read has failed, `failed` stays set and every read gives 0. */
struct clr_reader {
	struct memory *memory;
	bool failed;
};

static inline bool clr_read(struct clr_reader *reader, uint64_t address, void *bytes_out,
			    size_t size)
{
	reader->failed = reader->failed || !memory_read(reader->memory, address, bytes_out, size);
	return !reader->failed;
}

/* An unsigned number of at most 8 bytes. */
static inline uint64_t clr_read_uint(struct clr_reader *reader, uint64_t address, size_t size)
{
	uint64_t value = 0;

	return clr_read(reader, address, &value, size) ? value : 0;
}

static inline uint64_t clr_read_word(struct clr_reader *reader, uint64_t address)
{
	return clr_read_uint(reader, address, sizeof(uint64_t));
}

static inline void clr_read_text(struct clr_reader *reader, uint64_t address,
				 char text_out[static CLR_TEXT_BYTES])
{
	struct memory *memory = reader->memory;
	size_t size =
		reader->failed ? 0 : memory->read(memory, address, text_out, CLR_TEXT_BYTES - 1);

	text_out[size] = '\0';
	reader->failed = !size;
}
