#include "unwind/symbols/mini_debug.h"

#include <lzma.h>
#include <sys/mman.h>

#include "base/file.h"

enum {
	PACKED_MAX_BYTES = 32 << 20,
	UNPACKED_MAX_BYTES = 128 << 20,
	DECODER_MAX_BYTES = 128 << 20,
};

static bool unpack(const struct buffer *packed, int fd)
{
	AUTO(lzma_end) lzma_stream stream = LZMA_STREAM_INIT;
	lzma_ret status = lzma_stream_decoder(&stream, DECODER_MAX_BYTES, 0);
	uint8_t chunk[32 << 10];

	stream.next_in = (const uint8_t *)packed->bytes;
	stream.avail_in = packed->size;
	while (status == LZMA_OK && stream.total_out < UNPACKED_MAX_BYTES) {
		stream.next_out = chunk;
		stream.avail_out = sizeof(chunk);
		status = lzma_code(&stream, LZMA_FINISH);
		if (!file_write_all(fd, chunk, sizeof(chunk) - stream.avail_out))
			return false;
	}
	return status == LZMA_STREAM_END;
}

bool mini_debug_open(struct elf_file *file, struct elf_file *inner_out)
{
	AUTO(buffer_deinit) struct buffer packed = { 0 };
	struct error ignored;

	if (!elf_file_read_section(file, ".gnu_debugdata", PACKED_MAX_BYTES, &packed))
		return false;

	AUTO_CLOSE int fd = memfd_create("gnu_debugdata", MFD_CLOEXEC);

	if (fd >= 0 && unpack(&packed, fd) && elf_file_open(inner_out, fd, &ignored))
		return true;
	file->damaged = true;
	return false;
}
