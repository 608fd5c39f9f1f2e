/* How much of its frame generated code has at a pc. No table says so, but the instructions do. */
#pragma once

#include "unwind/runtimes/hotspot/blobs.h"

enum {
	POSTURE_CODE_BYTES = 96
};

struct posture {
	bool is_partial;     /* It is in a prologue or an epilogue; else the rest is not set. */
	bool is_saved;	     /* The caller's frame pointer has yet to be loaded from the frame. */
	uint32_t size_bytes; /* From sp to the caller's. */
};

/* `bytes` is the code from `pc` on. */
struct posture posture_at(const struct arch *arch, const struct blob *blob, uint64_t pc,
			  struct cursor bytes);

/* Whether this code ends in a call. */
bool posture_follows_call(const struct arch *arch, const uint8_t *bytes, size_t size);

/* What a call itself puts on the stack. */
static inline uint32_t call_bytes(const struct arch *arch)
{
	return arch->link_register < 0 ? arch->word_bytes : 0;
}
