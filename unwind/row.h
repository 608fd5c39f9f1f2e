/* How to get from one frame to its caller: a row of the CFI table, decoded and compact. */
#pragma once

#include <elfutils/libdw.h>

#include "base/arch/arch.h"

enum rule_kind {
	RULE_UNDEFINED,
	RULE_AT_CFA,	    /* The value is stored at CFA + operand. */
	RULE_REGISTER,	    /* The value is that of register `number` + operand. */
	RULE_AT_EXPRESSION, /* The value is stored where the expression says. */
	RULE_EXPRESSION,
};

struct rule {
	uint8_t kind;
	uint8_t target; /* The register that this rule restores. */
	uint8_t number;
	uint8_t operation_count;
	int32_t operand; /* For an expression, the index of its first operation. */
};

enum row_flag {
	ROW_MISSING = 1 << 0,	 /* Nothing is known of this code's frame. */
	ROW_INFERRED = 1 << 1,	 /* It comes from reading the code, so its result needs checking. */
	ROW_ROOT = 1 << 2,	 /* There is no caller. */
	ROW_SIGNAL = 1 << 3,	 /* The "caller" was interrupted. */
	ROW_TRAMPOLINE = 1 << 4, /* No call precedes the address that is returned to. */
	ROW_ENTRY = 1 << 5,	 /* At the module's entry point. */
	ROW_AFTER_CLONE = 1 << 6, /* A root if the system call returned 0. */
	ROW_COMPLEX = 1 << 7,	  /* Some of `rules` are not RULE_AT_CFA. */
};

struct row {
	uint8_t flags;
	uint8_t rule_count;
	struct rule cfa, return_address;
	const Dwarf_Op *operations;
	struct rule rules[]; /* Other registers stay as they are if calls preserve them. */
};

enum {
	ROW_MAX_OPERATIONS = 128
};

/* A row while it is being made. */
struct row_draft {
	unsigned flags;
	struct rule cfa, return_address;
	struct rule rules[REGISTERS_MAX];
	Dwarf_Op operations[ROW_MAX_OPERATIONS];
	size_t rule_count, operation_count;
};

static inline void row_draft_add_saved(struct row_draft *draft, unsigned number, int32_t offset)
{
	draft->rules[draft->rule_count++] =
		(struct rule){ .kind = RULE_AT_CFA, .target = number, .operand = offset };
}
