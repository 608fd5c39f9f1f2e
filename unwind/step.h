/* One step from a frame to its caller, by a row or by the frame pointer. */
#pragma once

#include "unwind/expression.h"
#include "unwind/row.h"

/* Where a walk has got to. */
struct position {
	struct registers registers;
	bool is_return;	     /* The pc is a return address: the frame is in the call before it. */
	bool sp_is_estimate; /* On aarch64, a frame record does not tell where its frame ends. */
};

/* What every step of one walk needs. */
struct step_context {
	const struct snapshot *snapshot;
	uint32_t preserved; /* See struct machine. */
};

/* These two leave the position as it was unless they succeed. */
enum outcome step_by_row(const struct step_context *context, const struct row *row, uint64_t bias,
			 struct position *position);
enum outcome step_by_frame_pointer(const struct step_context *context, struct position *position);

static inline uint64_t position_sp(const struct position *position, const struct arch *arch)
{
	return position->registers.values[arch->stack_pointer];
}

/* The rule by which the row restores a register, or NULL. */
const struct rule *row_rule_for(const struct row *row, unsigned number);
