/*
 * Turns a profile into pieces of one pprof message. Strings, mappings, functions and locations are
 * numbered in the order that they are first used, and each is defined once unless it is forgotten.
 */
#pragma once

#include "base/buffer.h"
#include "profile/sink.h"

#define PPROF_TITLE_PREFIX "command: " /* Of the comment that holds the header's title. */

struct pprof_table {
	struct map ids; /* By digest. */
	uint64_t count;
};

/* `{ 0 }` is a new encoder. */
struct pprof_encoder {
	/* Fields that must be in the message along with the samples. The user empties it. */
	struct buffer definitions;
	struct pprof_table strings, mappings, functions, locations;
	int64_t type_names[VALUES_MAX];
	size_t type_count;
	VEC(uint64_t) location_ids;
};

/* Comes first. It goes to `definitions`. */
void pprof_encode_header(struct pprof_encoder *encoder, const struct profile_header *header);

/* Appends what identifies the sample: its locations and labels. */
void pprof_encode_stack(struct pprof_encoder *encoder, const struct sample *sample,
			struct buffer *out);

/* Appends a whole sample, made of a result of pprof_encode_stack() and values. */
void pprof_encode_sample(const struct pprof_encoder *encoder, const void *stack, size_t stack_size,
			 const int64_t *values, struct buffer *out);

/* Appends fields that are valid only right after all definitions so far. */
void pprof_encode_footer(const struct pprof_encoder *encoder, const struct profile_footer *footer,
			 struct buffer *out);

/* The memory that pprof_encoder_forget() would free. */
size_t pprof_encoder_table_bytes(const struct pprof_encoder *encoder);

/* What is used again afterwards is defined again, under a new number. */
void pprof_encoder_forget(struct pprof_encoder *encoder);

void pprof_encoder_deinit(struct pprof_encoder *encoder);
