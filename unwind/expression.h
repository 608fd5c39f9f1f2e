/* Evaluates the DWARF expressions that CFI can hold, once libdw has decoded them. */
#pragma once

#include <elfutils/libdw.h>

#include "attach/snapshot.h"

enum outcome {
	OUTCOME_OK,
	OUTCOME_UNKNOWN_REGISTER,
	OUTCOME_UNREADABLE,
	OUTCOME_INVALID,
};

struct expression_context {
	const struct snapshot *snapshot;
	const struct registers *registers;
	uint64_t cfa, bias;
};

enum outcome expression_evaluate(const Dwarf_Op *operations, size_t count,
				 const struct expression_context *context, uint64_t *value_out);
