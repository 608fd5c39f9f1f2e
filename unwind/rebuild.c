#include "unwind/rebuild.h"

#include <gelf.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/alloc.h"
#include "unwind/cfi.h"

enum {
	MAX_IMAGE_BYTES = 512 << 20,
	HEAD_BYTES = 4096, /* The ELF and program headers. */
	PIECE_BYTES = 1 << 16,
	MAX_DYNAMIC_ENTRIES = 1024,
};

static bool copy_range(struct memory *memory, uint64_t address, uint64_t size, int fd,
		       uint64_t offset)
{
	AUTO_FREE char *piece = xmalloc(PIECE_BYTES);

	if (size > MAX_IMAGE_BYTES || offset > MAX_IMAGE_BYTES - size)
		return false;
	for (uint64_t done = 0; done < size; done += PIECE_BYTES) {
		size_t length = MIN(size - done, PIECE_BYTES);

		if (!memory_read(memory, address + done, piece, length) ||
		    pwrite(fd, piece, length, (off_t)(offset + done)) != (ssize_t)length)
			return false;
	}
	return true;
}

int rebuild_verbatim(struct memory *memory, uint64_t address, uint64_t size)
{
	AUTO_CLOSE int fd = memfd_create("sampler-image", MFD_CLOEXEC);

	return fd >= 0 && copy_range(memory, address, size, fd, 0) ? take_fd(&fd) : -1;
}

/* Section headers are not loaded, so the file must not claim any. */
static bool drop_sections(int fd, bool wide)
{
	const uint64_t zero = 0;
	size_t word = wide ? 8 : 4;
	off_t offset = wide ? offsetof(Elf64_Ehdr, e_shoff) : offsetof(Elf32_Ehdr, e_shoff);
	off_t count = wide ? offsetof(Elf64_Ehdr, e_shnum) : offsetof(Elf32_Ehdr, e_shnum);

	return pwrite(fd, &zero, word, offset) > 0 &&
	       pwrite(fd, &zero, 2 * sizeof(Elf64_Half), count) > 0;
}

/* glibc adds the load bias to some entries of the dynamic section. */
static void restore_dynamic(int fd, const GElf_Phdr *dynamic, size_t word, uint64_t base,
			    uint64_t bias)
{
	for (uint64_t i = 0; i < MIN(dynamic->p_filesz / (2 * word), MAX_DYNAMIC_ENTRIES); i++) {
		off_t at = (off_t)(dynamic->p_offset + 2 * word * i);
		uint64_t tag = 0, value = 0;

		if (pread(fd, &tag, word, at) <= 0 || pread(fd, &value, word, at + word) <= 0)
			return;
		if ((tag != DT_HASH && tag != DT_GNU_HASH && tag != DT_STRTAB && tag != DT_SYMTAB &&
		     tag != DT_VERSYM && tag != DT_JMPREL && tag != DT_PLTGOT && tag != DT_RELA &&
		     tag != DT_REL) ||
		    value - base >= MAX_IMAGE_BYTES)
			continue;
		value -= bias;
		if (pwrite(fd, &value, word, at + word) <= 0)
			return;
	}
}

static bool copy_segments(struct memory *memory, uint64_t address, Elf *elf, int fd)
{
	bool wide = gelf_getclass(elf) == ELFCLASS64;
	GElf_Phdr header, dynamic = { 0 };
	uint64_t bias = 0, total = 0;

	for (int i = 0; gelf_getphdr(elf, i, &header); i++) {
		if (header.p_type == PT_DYNAMIC)
			dynamic = header;
		if (header.p_type != PT_LOAD)
			continue;
		if (!total)
			bias = address - (header.p_vaddr - header.p_offset);
		total += header.p_filesz;
		if (total > MAX_IMAGE_BYTES || !copy_range(memory, bias + header.p_vaddr,
							   header.p_filesz, fd, header.p_offset))
			return false;
	}
	restore_dynamic(fd, &dynamic, wide ? 8 : 4, address, bias);
	return total && drop_sections(fd, wide);
}

int rebuild_loaded(struct memory *memory, uint64_t address)
{
	unsigned char identity[EI_NIDENT];

	if (!memory_read(memory, address, identity, sizeof(identity)) ||
	    memcmp(identity, ELFMAG, SELFMAG) != 0)
		return -1;

	AUTO_CLOSE int fd = rebuild_verbatim(memory, address, HEAD_BYTES);

	if (fd < 0 || !drop_sections(fd, identity[EI_CLASS] == ELFCLASS64))
		return -1;

	Elf *elf = cfi_open_elf(fd);
	bool copied = elf && copy_segments(memory, address, elf, fd);

	elf_end(elf);
	return copied ? take_fd(&fd) : -1;
}
