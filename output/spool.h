/*
 * Many sequences of records ("lanes") that are written interleaved and read back one at a time.
 * Beyond a few MB they go to a temporary file. A failure is kept until spool_check() is called.
 */
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"
#include "base/vec.h"
#include "output/destination.h"

struct spool_lane {
	struct buffer unwritten;
	uint64_t first_chunk, last_chunk; /* Offsets in the file; 0 if it has none. */
};

/* `{ 0 }` is an empty spool whose file would be in $TMPDIR. */
struct spool {
	const struct destination *beside; /* May be NULL. */
	VEC(struct spool_lane) lanes;
	size_t unwritten_bytes;
	int fd;
	uint64_t file_bytes; /* 0 while there is no file. */
	bool failed;
	struct error error;
};

/* Any number is a lane, but they should be dense. */
void spool_add(struct spool *spool, size_t lane, const void *record, size_t size);

bool spool_check(const struct spool *spool, struct error *err);
void spool_deinit(struct spool *spool);

struct spool_reader {
	struct spool *spool;
	size_t lane;
	uint64_t next_chunk;
	bool is_past_file;
	struct buffer chunk;
	struct cursor rest;
};

/* Nothing may be added to the spool while it is read. */
struct spool_reader spool_read(struct spool *spool, size_t lane);

/* Copies the next record, or its next part. False at the lane's end, or on failure. */
bool spool_next(struct spool_reader *reader, void *record_out, size_t size);

void spool_reader_deinit(struct spool_reader *reader);
