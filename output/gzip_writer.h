/* One gzip member that can be ended at any point, and continued all the same. */
#pragma once

#include "base/buffer.h"

/* What the trailer must say of the bytes so far. `{ 0 }` is the start of a member. */
struct gzip_sum {
	uint32_t crc;
	uint64_t size;
};

/* Continues a member from a point that gzip_writer_restart() returned, or starts one. */
struct gzip_writer *gzip_writer_create(struct gzip_sum so_far);
void gzip_writer_destroy(struct gzip_writer *gzip);

void gzip_writer_add(struct gzip_writer *gzip, const void *bytes, size_t size, struct buffer *out);

/* Appends all that is held back. */
void gzip_writer_sync(struct gzip_writer *gzip, struct buffer *out);

/* After a sync: makes what follows independent of what came before. */
struct gzip_sum gzip_writer_restart(struct gzip_writer *gzip);

/*
 * After a sync: appends an ending for the member that holds `last` and is at least `least_bytes`
 * long. The writer does not change, so the ending may be overwritten by more data.
 */
void gzip_writer_ending(const struct gzip_writer *gzip, const struct buffer *last,
			size_t least_bytes, struct buffer *out);
