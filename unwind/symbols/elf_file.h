/*
 * The headers of an untrusted ELF file, and bounded reads of the rest. The file is read and never
 * mapped, because a mapping would raise SIGBUS if someone truncated it.
 */
#pragma once

#include <gelf.h>

#include "base/buffer.h"
#include "base/error.h"
#include "base/vec.h"

enum {
	BUILD_ID_MAX_BYTES = 64
};

struct build_id {
	char hex[2 * BUILD_ID_MAX_BYTES + 1]; /* Empty if there is none. */
};

struct elf_section {
	const char *name;
	GElf_Shdr header;
	Elf_Scn *handle;
};

typedef VEC(GElf_Phdr) segment_list;

/* `{ 0 }` is a closed one. */
struct elf_file {
	Elf *elf;
	int fd; /* Its own duplicate. */
	uint64_t size_bytes;
	GElf_Ehdr header;
	segment_list segments;
	VEC(struct elf_section) sections; /* By index. */
	struct buffer section_names;
	struct build_id build_id;
	bool damaged; /* Something that its headers promise is not there, or is too large. */
};

bool elf_file_open(struct elf_file *file, int fd, struct error *err);
void elf_file_close(struct elf_file *file);

/* The section with this name, or of this type, that has contents in the file; or NULL. */
const struct elf_section *elf_file_section(const struct elf_file *file, const char *name);
const struct elf_section *elf_file_section_of_type(const struct elf_file *file, unsigned type);

/* Replaces `contents` with some bytes of the file and a NUL. Fails if `size` is over `limit`. */
bool elf_file_read(struct elf_file *file, uint64_t offset, uint64_t size, size_t limit,
		   struct buffer *contents);
bool elf_file_read_section(struct elf_file *file, const char *name, size_t limit,
			   struct buffer *contents);

/* An array for the gelf_get functions, valid until the file is closed; or NULL. */
Elf_Data *elf_file_table(struct elf_file *file, uint64_t offset, uint64_t size, Elf_Type type);

bool elf_file_offset_of(const struct elf_file *file, uint64_t address, uint64_t *offset_out);

/* What to add to an address in `debug` to get the address in `file`. Prelinking moves only one. */
uint64_t elf_file_shift_from(const struct elf_file *file, const struct elf_file *debug);

/* Empty if the size is out of range. */
struct build_id build_id_from_bytes(const uint8_t *bytes, size_t size);
