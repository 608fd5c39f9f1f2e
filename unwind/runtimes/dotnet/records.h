/* Managed code has Windows' x64 unwind records, on Linux too. This turns them into steps. */
#pragma once

#include "unwind/step.h"

enum {
	CLR_REGISTERS = 16,
	CLR_EPILOG_BYTES = 32,
};

/* A method's main body, or one of its exception handlers. */
struct clr_function {
	uint64_t start, limit;
};

/* How to get to the caller from one pc. `{ 0 }` says that this is not known. */
struct clr_rule {
	bool is_known;
	uint8_t base; /* The register, by DWARF number, that the offsets are added to. */
	uint16_t saved_mask;
	int32_t return_address, saved[CLR_REGISTERS];
};

/* For a pc that is `offset` bytes into the function, and not in an epilog. */
struct clr_rule clr_rule_from_record(const void *record, size_t size, uint64_t offset);

/* Records do not describe epilogs. Unknown unless `code`, which is at `pc`, is the rest of one. */
struct clr_rule clr_rule_from_epilog(const void *code, size_t size, uint64_t pc,
				     struct clr_function function);

/* For code that has only pushed so many words. */
struct clr_rule clr_rule_frameless(int words);

/* It leaves the position as it was unless it succeeds. */
enum outcome clr_rule_apply(const struct clr_rule *rule, const struct step_context *context,
			    struct position *position);
