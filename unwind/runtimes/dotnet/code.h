/* What the runtime has at a pc: which method, and how to get to its caller. */
#pragma once

#include "unwind/runtimes/dotnet/ranges.h"
#include "unwind/runtimes/dotnet/records.h"
#include "unwind/runtimes/dotnet/version.h"

/* One process's runtime. It never changes. */
struct clr {
	const struct clr_offsets *offsets;
	uint64_t range_map;
};

enum clr_code_kind {
	CODE_UNREADABLE,
	CODE_FOREIGN, /* In none of the runtime's ranges. */
	CODE_STUB,    /* In one, but in no method. */
	CODE_METHOD,
};

struct clr_code {
	struct clr_range range;
	uint64_t start;	     /* The method's entry point. */
	uint64_t descriptor; /* Its MethodDesc; 0 if that was not found. */
	bool is_handler;     /* The pc is in a catch, finally or filter, which has its own frame. */
	struct clr_rule rule;
};

struct clr_function_table {
	uint64_t address;
	uint32_t count;
};

/* A range, and for a precompiled one the places of its tables. */
struct clr_area {
	struct clr_range range;
	struct clr_function_table functions;
	uint64_t entry_map;
};

enum {
	CLR_CACHED_AREAS = 256
};

/* Only of code that is never freed, so nothing in it goes out of date. */
struct clr_code_cache {
	struct memory *images; /* Keeps pages, so it is for the read-only parts of assemblies. */
	struct clr_area areas[CLR_CACHED_AREAS]; /* By some bits of a pc. */
};

/* Without a cache, any thread may call it, and it allocates nothing. */
enum clr_code_kind clr_code_find(const struct clr *clr, struct memory *memory,
				 struct clr_code_cache *cache, uint64_t pc,
				 struct clr_code *code_out);
