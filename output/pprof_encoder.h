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

/* These append one part of a sample each. */
void pprof_encode_frames(struct pprof_encoder *encoder, const struct sample *sample,
			 struct buffer *out);
void pprof_encode_labels(struct pprof_encoder *encoder, const struct sample *sample,
			 struct buffer *out);

/* A kept result of one of those two. */
struct pprof_part {
	uint32_t number; /* For whoever keeps it. */
	uint32_t size;
	char bytes[];
};

/* Appends a whole sample. */
void pprof_encode_sample(const struct pprof_encoder *encoder, const struct pprof_part *frames,
			 const struct pprof_part *labels, const int64_t *values,
			 struct buffer *out);

/* Appends fields that are valid only right after all definitions so far. */
void pprof_encode_footer(const struct pprof_encoder *encoder, const struct profile_footer *footer,
			 struct buffer *out);

/* The memory that pprof_encoder_forget() would free. */
size_t pprof_encoder_table_bytes(const struct pprof_encoder *encoder);

/* What is used again afterwards is defined again, under a new number. */
void pprof_encoder_forget(struct pprof_encoder *encoder);

void pprof_encoder_deinit(struct pprof_encoder *encoder);
