#include "output/stream.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/file.h"

enum {
	DRAIN_BYTES = 64 * 1024
};

bool stream_init(struct stream *stream, const struct destination *destination, struct notes *notes,
		 struct error *err)
{
	*stream = (struct stream){ .notes = notes, .destination = destination, .file.fd = -1 };
	return !stream_is_file(stream) || draft_create(destination, &stream->file, err);
}

void stream_deinit(struct stream *stream)
{
	if (stream->destination)
		draft_deinit(stream->destination, &stream->file);
	buffer_deinit(&stream->pending);
	buffer_deinit(&stream->tail);
}

static bool write_failed(struct error *err)
{
	err->code = errno;
	snprintf(err->text, sizeof(err->text), "%s", strerror(errno));
	if (err->code == ENOSPC || err->code == EDQUOT)
		return error_advise(err, "Free some space, or write to another disk");
	return false;
}

/* Standard output is shared with other programs, which may have made it non-blocking. */
static bool write_direct(int fd, const struct buffer *bytes)
{
	for (size_t done = 0; done < bytes->size;) {
		ssize_t wrote = write(fd, bytes->bytes + done, bytes->size - done);

		if (wrote >= 0)
			done += wrote;
		else if (errno == EAGAIN)
			poll(&(struct pollfd){ .fd = fd, .events = POLLOUT }, 1, -1);
		else if (errno != EINTR)
			return false;
	}
	return true;
}

static bool write_at(int fd, const struct buffer *bytes, uint64_t offset)
{
	return lseek(fd, offset, SEEK_SET) >= 0 && file_write_all(fd, bytes->bytes, bytes->size);
}

/* Fails before a byte is changed if the disk or `ulimit -f` leaves no room. */
static bool reserve(const struct stream *stream, size_t size)
{
	struct rlimit limit;

	if (!getrlimit(RLIMIT_FSIZE, &limit) && stream->offset + size > limit.rlim_cur) {
		errno = EFBIG;
		return false;
	}
	if (!stream->published ||
	    !TEMP_FAILURE_RETRY(
		    fallocate(stream->file.fd, FALLOC_FL_KEEP_SIZE, stream->offset, size)))
		return true;
	return errno != ENOSPC && errno != EDQUOT;
}

static bool write_pending(struct stream *stream, struct error *err)
{
	struct buffer *pending = &stream->pending;

	if (stream_is_file(stream) ? !reserve(stream, pending->size) ||
					     !write_at(stream->file.fd, pending, stream->offset)
				   : !write_direct(stream->destination->direct, pending))
		return write_failed(err);
	stream->offset += pending->size;
	pending->size = 0;
	return true;
}

bool stream_drain(struct stream *stream, struct error *err)
{
	return stream->pending.size < DRAIN_BYTES || stream->published ||
	       write_pending(stream, err);
}

/* A network file system reports a failed write only when a descriptor is closed. */
static bool check_writes(const struct stream *stream, struct error *err)
{
	int copy = fcntl(stream->file.fd, F_DUPFD_CLOEXEC, 0);

	return copy < 0 || !close(copy) || errno == EINTR || write_failed(err);
}

static bool publish(struct stream *stream, struct error *err)
{
	if (!stream->published)
		stream->published = check_writes(stream, err) &&
				    draft_publish(stream->destination, &stream->file, err);
	return stream->published;
}

bool stream_finish(struct stream *stream, struct error *err)
{
	if (stream->published)
		return check_writes(stream, err);
	return write_pending(stream, err) && (!stream_is_file(stream) || publish(stream, err));
}

bool stream_check_reader(const struct stream *stream, struct error *err)
{
	struct pollfd pipe = { .fd = stream->destination->direct };

	if (poll(&pipe, 1, 0) <= 0 || !(pipe.revents & POLLERR))
		return true;
	errno = EPIPE;
	return write_failed(err);
}

bool stream_checkpoint(struct stream *stream, const struct buffer *tail, struct error *err)
{
	buffer_add(&stream->pending, tail->bytes, tail->size);
	if (!write_pending(stream, err)) {
		/* Where space cannot be reserved, part of the write may have happened. */
		if (!ftruncate(stream->file.fd, stream->offset + stream->tail.size))
			write_at(stream->file.fd, &stream->tail, stream->offset);
		return false;
	}
	buffer_deinit(&stream->pending);
	stream->offset -= tail->size;
	stream->tail.size = 0;
	buffer_add(&stream->tail, tail->bytes, tail->size);
	return publish(stream, err);
}

/* The kernel copies, or shares the blocks; what it will not do is left to the caller. */
static void copy_in_kernel(struct stream *stream, int from, uint64_t size)
{
	for (off64_t at = 0; stream->offset < size; stream->offset = at) {
		if (copy_file_range(from, &at, stream->file.fd, NULL, size - at, 0) <= 0)
			return;
	}
}

bool stream_init_successor(struct stream *stream, const struct stream *original,
			   uint64_t kept_bytes, struct error *err)
{
	if (!stream_init(stream, original->destination, original->notes, err))
		return false;
	copy_in_kernel(stream, original->file.fd, kept_bytes);
	while (stream->offset < kept_bytes) {
		size_t size = MIN(kept_bytes - stream->offset, DRAIN_BYTES);
		ssize_t got = pread(original->file.fd, buffer_reserve(&stream->pending, size), size,
				    stream->offset);

		if (got <= 0)
			return error_set(err, "the file cannot be read back");
		stream->pending.size = got;
		if (!write_pending(stream, err))
			return false;
	}
	return true;
}
