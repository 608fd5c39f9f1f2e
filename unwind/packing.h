/* The contents of an ELF section that may be compressed, with zlib or zstd. */
#pragma once

#include <gelf.h>

#include "base/error.h"

enum packing_method {
	PACKING_NONE,
	PACKING_ZLIB,
	PACKING_ZSTD,
};

struct packing {
	enum packing_method method;
	uint64_t file_offset, stored_bytes; /* Without the compression header. */
	uint64_t size_bytes;		    /* Unpacked. */
};

/* The sizes are the file's claims, which the caller must limit. `name` tells ".zdebug" ones. */
bool packing_read(int fd, Elf *elf, const GElf_Shdr *header, const char *name,
		  struct packing *packing_out, struct error *err);

/* Fills `size_bytes` bytes, and takes `stored_bytes` of memory meanwhile. Any thread may call it.
 */
bool packing_unpack(int fd, const struct packing *packing, void *bytes_out, struct error *err);
