#include "unwind/module.h"

#include <gelf.h>
#include <unistd.h>

#include "base/buffer.h"
#include "base/cursor.h"
#include "base/hash.h"
#include "unwind/cfi.h"

enum {
	MAX_PROGRAM_HEADERS = 256,
	MAX_NOTES_BYTES = 4096,
	MAX_DYNAMIC_BYTES = 16384,
	MAX_BUILD_ID_BYTES = 64,
	HEAD_BYTES = 1024, /* Linkers put the build id this near the start of the file. */
};

static size_t read_file(const struct module *module, uint64_t offset, void *bytes_out, size_t size)
{
	ssize_t got = pread(module->fd, bytes_out, size, (off_t)offset);

	return got < 0 ? 0 : got;
}

size_t module_read(const struct module *module, uint64_t elf_address, void *bytes_out, size_t size)
{
	vec_each(segment, &module->segments) {
		uint64_t offset = elf_address - segment->elf_address;

		if (offset < segment->size)
			return read_file(module, segment->file_offset + offset, bytes_out,
					 MIN(size, segment->size - offset));
	}
	return 0;
}

static uint64_t round_up(uint64_t size, uint64_t alignment)
{
	return (size + alignment - 1) & -alignment;
}

static void read_build_id(struct module *module, const GElf_Phdr *header)
{
	uint8_t bytes[MAX_NOTES_BYTES];
	size_t size =
		read_file(module, header->p_offset, bytes, MIN(header->p_filesz, sizeof(bytes)));
	struct cursor notes = cursor_over(bytes, size);
	uint64_t alignment = header->p_align == 8 ? 8 : 4;

	while (cursor_left(&notes) && !module->build_id) {
		uint64_t name_size = cursor_uint(&notes, 4), id_size = cursor_uint(&notes, 4);
		uint64_t type = cursor_uint(&notes, 4);
		const uint8_t *name = cursor_take(&notes, round_up(12 + name_size, alignment) - 12);
		const uint8_t *id = cursor_take(&notes, id_size);
		struct buffer hex = { 0 };

		if (notes.failed)
			return;
		cursor_take(&notes, round_up(id_size, alignment) - id_size);
		if (type != NT_GNU_BUILD_ID || name_size != 4 || memcmp(name, "GNU", 4) != 0 ||
		    !id_size || id_size > MAX_BUILD_ID_BYTES)
			continue;
		for (size_t i = 0; i < id_size; i++)
			buffer_printf(&hex, "%02x", id[i]);
		module->build_id = buffer_take(&hex);
		module->fingerprint.elf_address = header->p_vaddr + (id - bytes);
		module->fingerprint.size = id_size;
	}
}

/*
 * Takes the head of the file where it can, so that a copy made for one library also identifies
 * another that is loaded at the same address.
 */
static void take_fingerprint(struct module *module)
{
	struct fingerprint *print = &module->fingerprint;
	uint64_t base = module->segments.items[0].elf_address;
	uint8_t bytes[FINGERPRINT_MAX_BYTES];

	if (!print->size)
		*print = (struct fingerprint){ .elf_address = base, .size = sizeof(bytes) };
	else if (print->elf_address - base <= HEAD_BYTES - print->size)
		*print = (struct fingerprint){ .elf_address = base, .size = HEAD_BYTES };

	size_t skipped = print->elf_address == base ? sizeof(Elf64_Ehdr) : 0;

	/* The ELF header changes when a file is stripped, or rebuilt from memory. */
	print->elf_address += skipped;
	print->size = module_read(module, print->elf_address, bytes, print->size - skipped);
	print->hash = hash_bytes(bytes, print->size);
}

static char *read_string(const struct module *module, uint64_t elf_address)
{
	char text[256];

	return xstrndup(text, module_read(module, elf_address, text, sizeof(text)));
}

static void read_dependencies(struct module *module, const GElf_Phdr *header)
{
	uint8_t bytes[MAX_DYNAMIC_BYTES];
	size_t size =
		read_file(module, header->p_offset, bytes, MIN(header->p_filesz, sizeof(bytes)));
	uint64_t strings = 0;

	/* The string table may be named last, so the first pass only looks for that. */
	for (int pass = 0; pass < 2; pass++) {
		struct cursor entries = cursor_over(bytes, size);

		for (uint64_t tag; (tag = cursor_uint(&entries, module->arch->word_bytes));) {
			uint64_t value = cursor_uint(&entries, module->arch->word_bytes);

			if (tag == DT_STRTAB)
				strings = value;
			else if (pass && tag == DT_NEEDED)
				vec_push(&module->needed, read_string(module, strings + value));
			else if (pass && tag == DT_SONAME && !module->soname)
				module->soname = read_string(module, strings + value);
		}
	}
}

static bool read_headers(struct module *module, Elf *elf)
{
	GElf_Phdr header, dynamic = { 0 };
	GElf_Ehdr file;

	if (!gelf_getehdr(elf, &file) || file.e_ident[EI_DATA] != ELFDATA2LSB ||
	    file.e_phnum > MAX_PROGRAM_HEADERS)
		return false;
	module->arch = arch_for_elf_machine(file.e_machine);
	module->entry = file.e_entry;
	for (int i = 0; i < file.e_phnum && gelf_getphdr(elf, i, &header); i++) {
		if (header.p_type == PT_LOAD)
			vec_push(&module->segments,
				 (struct segment){ header.p_vaddr, header.p_offset, header.p_filesz,
						   header.p_flags & PF_X });
		else if (header.p_type == PT_NOTE)
			read_build_id(module, &header);
		else if (header.p_type == PT_DYNAMIC)
			dynamic = header;
	}
	if (!module->arch || !module->segments.count)
		return false;
	read_dependencies(module, &dynamic);
	take_fingerprint(module);
	return true;
}

struct module *module_create(int fd, uint64_t serial)
{
	struct module *module = xcalloc(1, sizeof(*module));
	Elf *elf = cfi_open_elf(fd);

	module->fd = fd;
	module->serial = serial;

	bool valid = elf && fstat(fd, &module->status) == 0 && read_headers(module, elf);

	elf_end(elf);
	if (!valid) {
		module_destroy(module);
		return NULL;
	}
	module->build_id = module->build_id ?: xstrdup("");
	module->cfi = cfi_create(module);
	return module;
}

void module_destroy(struct module *module)
{
	if (!module)
		return;
	cfi_destroy(module->cfi);
	vec_each(name, &module->needed)
		free(*name);
	vec_deinit(&module->needed);
	vec_deinit(&module->segments);
	free(module->soname);
	free((char *)module->build_id);
	close(module->fd);
	free(module);
}

bool module_is_intact(const struct module *module)
{
	struct stat now;

	return fstat(module->fd, &now) == 0 && now.st_size == module->status.st_size &&
	       memcmp(&now.st_mtim, &module->status.st_mtim, sizeof(now.st_mtim)) == 0;
}

bool module_function_start(struct module *module, uint64_t elf_pc, uint64_t *start_out)
{
	struct code_range function;

	if (!cfi_function(module->cfi, elf_pc, &function))
		return false;
	*start_out = function.start;
	return true;
}
