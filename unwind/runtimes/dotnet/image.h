/* Finds the metadata in an assembly, which is a PE file in a process's memory. */
#pragma once

#include "unwind/runtimes/dotnet/reader.h"

struct clr_image {
	uint64_t base;
	uint32_t size;
	bool is_mapped; /* Each section is at its RVA, and not where the file has it. */
};

struct clr_span {
	uint64_t address;
	uint32_t size;
};

/* Each lies within the image. */
struct clr_streams {
	struct clr_span tables, strings, guids;
};

bool clr_image_streams(struct memory *memory, struct clr_image image,
		       struct clr_streams *streams_out);
