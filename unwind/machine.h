/* What the walker knows of each architecture beyond base/arch: its calling and signal conventions.
 */
#pragma once

#include "attach/snapshot.h"
#include "unwind/module.h"

/* Where the kernel saves the interrupted registers, counted from the trampoline's sp. */
struct signal_frame {
	uint16_t registers_offset;
	uint8_t pc_slot;
	const uint8_t *slots; /* By DWARF number; NULL if they are in that order. */
};

enum landmark_kind {
	LANDMARK_SIGNAL_RETURN,
	LANDMARK_CONTEXT_START, /* What the function given to makecontext returns to. */
	LANDMARK_THREAD_START,	/* Where a new thread calls its function, if that has no CFI. */
	LANDMARK_AFTER_CLONE, /* Parent and child both run this, and only the parent has callers. */
};

/* Code that is known by its bytes, because its CFI is missing or misleads. */
struct landmark {
	const char *pattern; /* Hex bytes; "??" is any. */
	uint8_t first, last; /* The offsets in it that a pc can have. */
	enum landmark_kind kind;
	const struct signal_frame *signal_frame;
};

struct machine {
	const struct arch *arch;
	uint32_t preserved; /* The registers that a call leaves unchanged, by DWARF number. */
	const struct landmark *landmarks; /* The last has no pattern. */
	uint16_t alternate_stack_offset; /* Of uc_stack, counted like a signal frame's registers. */
	const struct signal_frame *signal_frame; /* The one that has uc_stack. */
};

const struct machine *machine_for(const struct arch *arch);

/* The landmark at `elf_pc`, or NULL. */
const struct landmark *machine_find_landmark(const struct module *module, uint64_t elf_pc);

static inline int32_t signal_frame_offset(const struct signal_frame *frame, const struct arch *arch,
					  unsigned number)
{
	return frame->registers_offset +
	       (frame->slots ? frame->slots[number] : number) * arch->word_bytes;
}

/*
 * Looks in a copied stack for the frame of a signal that switched to it, and gives the sp of the
 * stack that it left. This needs no CFI, so it can be done while the thread is stopped.
 */
bool machine_find_interrupted_sp(const struct snapshot *snapshot,
				 const struct snapshot_chunk *stack, uint64_t sp, uint64_t *sp_out);
