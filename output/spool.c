#include "output/spool.h"

#include <errno.h>
#include <unistd.h>

#include "base/file.h"

enum {
	UNWRITTEN_LIMIT_BYTES = 2 << 20
};

struct chunk_header {
	uint64_t next, size;
};

static bool write_at(struct spool *spool, const void *bytes, size_t size, uint64_t offset)
{
	return (lseek(spool->fd, offset, SEEK_SET) >= 0 &&
		file_write_all(spool->fd, bytes, size)) ||
	       error_errno(&spool->error, "writing a temporary file");
}

static bool write_chunk(struct spool *spool, struct spool_lane *lane)
{
	struct chunk_header header = { .size = lane->unwritten.size };
	uint64_t offset = spool->file_bytes, previous = lane->last_chunk;

	spool->file_bytes += sizeof(header) + header.size;
	lane->first_chunk = lane->first_chunk ?: offset;
	lane->last_chunk = offset;
	return write_at(spool, &header, sizeof(header), offset) &&
	       write_at(spool, lane->unwritten.bytes, header.size, offset + sizeof(header)) &&
	       (!previous || write_at(spool, &offset, sizeof(header.next), previous));
}

static bool spill(struct spool *spool)
{
	if (!spool->file_bytes) {
		spool->fd = destination_scratch_file(spool->beside, &spool->error);
		if (spool->fd < 0)
			return false;
		spool->file_bytes = 1; /* So that no chunk is at offset 0. */
	}
	vec_each(lane, &spool->lanes) {
		if (lane->unwritten.size && !write_chunk(spool, lane))
			return false;
		buffer_deinit(&lane->unwritten);
	}
	spool->unwritten_bytes = 0;
	return true;
}

void spool_add(struct spool *spool, size_t lane, const void *record, size_t size)
{
	if (spool->failed)
		return;
	vec_extend_to(&spool->lanes, lane + 1);
	buffer_add(&spool->lanes.items[lane].unwritten, record, size);
	spool->unwritten_bytes += size;
	if (spool->unwritten_bytes > UNWRITTEN_LIMIT_BYTES)
		spool->failed = !spill(spool);
}

bool spool_check(const struct spool *spool, struct error *err)
{
	if (spool->failed)
		*err = spool->error;
	return !spool->failed;
}

void spool_deinit(struct spool *spool)
{
	vec_each(lane, &spool->lanes)
		buffer_deinit(&lane->unwritten);
	vec_deinit(&spool->lanes);
	if (spool->file_bytes)
		close(spool->fd);
}

struct spool_reader spool_read(struct spool *spool, size_t lane)
{
	vec_extend_to(&spool->lanes, lane + 1);
	return (struct spool_reader){ .spool = spool,
				      .lane = lane,
				      .next_chunk = spool->lanes.items[lane].first_chunk };
}

static bool read_at(struct spool *spool, void *bytes_out, size_t size, uint64_t offset)
{
	errno = EIO;
	if (pread(spool->fd, bytes_out, size, offset) != (ssize_t)size)
		spool->failed = !error_errno(&spool->error, "reading a temporary file");
	return !spool->failed;
}

static bool load_chunk(struct spool_reader *reader)
{
	struct spool *spool = reader->spool;
	uint64_t offset = reader->next_chunk;
	struct chunk_header header;

	if (reader->is_past_file || spool->failed)
		return false;
	if (!offset) {
		struct buffer *unwritten = &spool->lanes.items[reader->lane].unwritten;

		reader->rest = cursor_over(unwritten->bytes, unwritten->size);
		reader->is_past_file = true;
		return true;
	}
	if (!read_at(spool, &header, sizeof(header), offset) ||
	    !read_at(spool, buffer_reserve(&reader->chunk, header.size), header.size,
		     offset + sizeof(header)))
		return false;
	reader->rest = cursor_over(reader->chunk.bytes, header.size);
	reader->next_chunk = header.next;
	return true;
}

bool spool_next(struct spool_reader *reader, void *record_out, size_t size)
{
	if (!size)
		return true;
	while (reader->rest.next == reader->rest.end) {
		if (!load_chunk(reader))
			return false;
	}

	const uint8_t *record = cursor_take(&reader->rest, size);

	return record && memcpy(record_out, record, size);
}

void spool_reader_deinit(struct spool_reader *reader)
{
	buffer_deinit(&reader->chunk);
}
