#include "unwind/packing.h"

#include <endian.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>
#include <zstd.h>
#ifdef HAVE_LIBDEFLATE
#include <libdeflate.h>
#else
#include <zlib.h>
#endif

#include "base/cursor.h"
#include "base/text.h"

#define GNU_MAGIC "ZLIB"

enum {
	COMPRESS_ZSTD = 2 /* ELFCOMPRESS_ZSTD, which older headers lack. */
};

static bool read_fully(int fd, uint64_t offset, char *bytes_out, uint64_t size, struct error *err)
{
	for (uint64_t done = 0; done < size;) {
		ssize_t got = pread(fd, bytes_out + done, size - done, (off_t)(offset + done));

		if (got <= 0)
			return error_set(err, "it is damaged, or the file is cut short");
		done += got;
	}
	return true;
}

static bool take_elf_header(struct cursor *head, size_t word_bytes, struct packing *packing,
			    struct error *err)
{
	uint32_t type = cursor_uint(head, word_bytes); /* A wide one is followed by padding. */

	packing->size_bytes = cursor_uint(head, word_bytes);
	cursor_take(head, word_bytes);
	if (type != ELFCOMPRESS_ZLIB && type != COMPRESS_ZSTD)
		return error_set(err, "its compression, of type %" PRIu32 ", is unknown", type);
	packing->method = type == ELFCOMPRESS_ZLIB ? PACKING_ZLIB : PACKING_ZSTD;
	return true;
}

/* Tools leave a .zdebug section plain if compression would not shrink it. */
static void take_gnu_header(struct cursor *head, struct packing *packing)
{
	if (cursor_left(head) < strlen(GNU_MAGIC) ||
	    memcmp(head->next, GNU_MAGIC, strlen(GNU_MAGIC)) != 0)
		return;
	cursor_take(head, strlen(GNU_MAGIC));
	packing->size_bytes = be64toh(cursor_uint(head, 8));
	packing->method = PACKING_ZLIB;
}

bool packing_read(int fd, Elf *elf, const GElf_Shdr *header, const char *name,
		  struct packing *packing_out, struct error *err)
{
	char bytes[sizeof(Elf64_Chdr)] = { 0 };
	size_t size = MIN(sizeof(bytes), header->sh_size);
	struct cursor head = cursor_over(bytes, size);
	struct packing packing = { .size_bytes = header->sh_size };

	if (!read_fully(fd, header->sh_offset, bytes, size, err))
		return false;
	if (header->sh_flags & SHF_COMPRESSED) {
		if (!take_elf_header(&head, gelf_fsize(elf, ELF_T_ADDR, 1, EV_CURRENT), &packing,
				     err))
			return false;
	} else if (text_starts_with(name, ".zdebug")) {
		take_gnu_header(&head, &packing);
	}
	if (head.failed)
		return error_set(err, "its compression header is damaged");
	packing.file_offset = header->sh_offset + (size - cursor_left(&head));
	packing.stored_bytes = header->sh_size - (size - cursor_left(&head));
	*packing_out = packing;
	return true;
}

static bool unpack_zlib(const struct packing *packing, const void *stored, void *bytes_out)
{
#ifdef HAVE_LIBDEFLATE
	struct libdeflate_decompressor *inflater = libdeflate_alloc_decompressor();
	bool done = inflater &&
		    libdeflate_zlib_decompress(inflater, stored, packing->stored_bytes, bytes_out,
					       packing->size_bytes, NULL) == LIBDEFLATE_SUCCESS;

	libdeflate_free_decompressor(inflater);
	return done;
#else
	uLongf size = packing->size_bytes;

	return uncompress(bytes_out, &size, stored, packing->stored_bytes) == Z_OK &&
	       size == packing->size_bytes;
#endif
}

static bool unpack_zstd(const struct packing *packing, const void *stored, void *bytes_out)
{
	return ZSTD_decompress(bytes_out, packing->size_bytes, stored, packing->stored_bytes) ==
	       packing->size_bytes;
}

bool packing_unpack(int fd, const struct packing *packing, void *bytes_out, struct error *err)
{
	if (packing->method == PACKING_NONE)
		return read_fully(fd, packing->file_offset, bytes_out, packing->size_bytes, err);

	AUTO_FREE char *stored = xmalloc(packing->stored_bytes);

	if (!read_fully(fd, packing->file_offset, stored, packing->stored_bytes, err))
		return false;
	return (packing->method == PACKING_ZLIB ? unpack_zlib : unpack_zstd)(packing, stored,
									     bytes_out) ||
	       error_set(err, "its compressed data is damaged");
}
