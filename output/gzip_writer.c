#include "output/gzip_writer.h"

#define ZLIB_CONST
#include <zlib.h>

enum {
	LEVEL = 4, /* Higher levels cost a recording twice the time for a few percent. */
	RAW_DEFLATE = -MAX_WBITS,
	MEMORY_LEVEL = 8,
	STEP_BYTES = 16 * 1024,
	STORED_HEADER_BYTES = 5,
	TRAILER_BYTES = 8,
};

struct gzip_writer {
	z_stream zlib;
	struct gzip_sum sum;
};

static void *allocate(void *unused, unsigned count, unsigned size)
{
	(void)unused;
	return xcalloc(count, size);
}

struct gzip_writer *gzip_writer_create(struct gzip_sum so_far)
{
	struct gzip_writer *gzip = xcalloc(1, sizeof(*gzip));

	gzip->sum = so_far;
	gzip->zlib.zalloc = allocate; /* With it, initialising cannot fail. */
	deflateInit2(&gzip->zlib, LEVEL, Z_DEFLATED, RAW_DEFLATE, MEMORY_LEVEL, Z_DEFAULT_STRATEGY);
	return gzip;
}

void gzip_writer_destroy(struct gzip_writer *gzip)
{
	if (gzip)
		deflateEnd(&gzip->zlib);
	free(gzip);
}

static void run_deflate(z_stream *zlib, int flush, struct buffer *out)
{
	do {
		zlib->next_out = (Bytef *)buffer_reserve(out, STEP_BYTES);
		zlib->avail_out = STEP_BYTES;
		deflate(zlib, flush);
		out->size += STEP_BYTES - zlib->avail_out;
	} while (!zlib->avail_out);
}

static struct gzip_sum sum_with(struct gzip_sum sum, const void *bytes, size_t size)
{
	return size ? (struct gzip_sum){ crc32_z(sum.crc, bytes, size), sum.size + size } : sum;
}

void gzip_writer_add(struct gzip_writer *gzip, const void *bytes, size_t size, struct buffer *out)
{
	static const uint8_t header[] = { 0x1f, 0x8b, Z_DEFLATED, 0, 0, 0, 0, 0, 0, 3 /* Unix */ };

	if (!size)
		return;
	if (!gzip->sum.size)
		buffer_add(out, header, sizeof(header));
	gzip->sum = sum_with(gzip->sum, bytes, size);
	gzip->zlib.next_in = bytes;
	gzip->zlib.avail_in = size;
	run_deflate(&gzip->zlib, Z_NO_FLUSH, out);
}

void gzip_writer_sync(struct gzip_writer *gzip, struct buffer *out)
{
	run_deflate(&gzip->zlib, Z_SYNC_FLUSH, out);
}

struct gzip_sum gzip_writer_restart(struct gzip_writer *gzip)
{
	deflateReset(&gzip->zlib);
	return gzip->sum;
}

static void add_little_endian(struct buffer *out, uint32_t value, int size)
{
	for (int i = 0; i < size; i++)
		buffer_add_byte(out, value >> 8 * i);
}

static void add_stored_block(struct buffer *out, const char *bytes, uint16_t size, bool is_last)
{
	buffer_add_byte(out, is_last);
	add_little_endian(out, size, 2);
	add_little_endian(out, ~size, 2);
	buffer_add(out, bytes, size);
}

void gzip_writer_ending(const struct gzip_writer *gzip, const struct buffer *last,
			size_t least_bytes, struct buffer *out)
{
	struct gzip_sum sum = sum_with(gzip->sum, last->bytes, last->size);
	size_t start = out->size;

	for (size_t at = 0; at < last->size; at += UINT16_MAX)
		add_stored_block(out, last->bytes + at, MIN(last->size - at, UINT16_MAX), false);
	while (out->size - start + STORED_HEADER_BYTES + TRAILER_BYTES < least_bytes)
		add_stored_block(out, NULL, 0, false);
	add_stored_block(out, NULL, 0, true);
	add_little_endian(out, sum.crc, 4);
	add_little_endian(out, sum.size, 4);
}
