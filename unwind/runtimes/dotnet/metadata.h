/* Names methods from an assembly's metadata. It reads only the rows that it needs. */
#pragma once

#include "base/buffer.h"
#include "unwind/runtimes/dotnet/image.h"

enum {
	METADATA_TABLES = 64
};

struct clr_metadata {
	struct clr_reader reader;
	struct clr_streams streams;
	uint8_t wide_heaps;
	struct clr_table {
		uint64_t address;
		uint32_t row_count, row_bytes;
	} tables[METADATA_TABLES];
};

bool clr_metadata_open(struct clr_metadata *metadata, struct memory *memory,
		       struct clr_image image);

/* A hash of the id that the compiler gave this build of the module; 0 if it cannot be read. */
uint64_t clr_metadata_id(struct clr_metadata *metadata);

/* Such as "App.dll". */
bool clr_metadata_file(struct clr_metadata *metadata, char file_out[static CLR_TEXT_BYTES]);

/* Appends "Namespace.Outer.Inner.Method" for a MethodDef row; on failure, any part of it. */
bool clr_metadata_add_method(struct clr_metadata *metadata, uint32_t row, struct buffer *name);
