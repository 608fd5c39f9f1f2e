#include "unwind/symbols/elf_file.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
	SECTION_NAMES_MAX_BYTES = 4 << 20,
	NOTES_MAX_BYTES = 64 << 10,
	NOTE_AREAS_MAX = 32,
	TABLE_MAX_BYTES = 256 << 20,
	SEGMENTS_MAX = 1024,
};

static bool holds(const struct elf_file *file, uint64_t offset, uint64_t size)
{
	return offset <= file->size_bytes && size <= file->size_bytes - offset;
}

bool elf_file_read(struct elf_file *file, uint64_t offset, uint64_t size, size_t limit,
		   struct buffer *contents)
{
	contents->size = 0;
	if (size > limit || !holds(file, offset, size) ||
	    pread(file->fd, buffer_reserve(contents, size), size, offset) != (ssize_t)size) {
		file->damaged = true;
		return false;
	}
	contents->size = size;
	buffer_text(contents);
	return true;
}

bool elf_file_read_section(struct elf_file *file, const char *name, size_t limit,
			   struct buffer *contents)
{
	const struct elf_section *section = elf_file_section(file, name);

	return section && elf_file_read(file, section->header.sh_offset, section->header.sh_size,
					limit, contents);
}

Elf_Data *elf_file_table(struct elf_file *file, uint64_t offset, uint64_t size, Elf_Type type)
{
	Elf_Data *table = NULL;

	if (!size)
		return NULL;
	if (size <= TABLE_MAX_BYTES && holds(file, offset, size))
		table = elf_getdata_rawchunk(file->elf, offset, size, type);
	file->damaged |= !table;
	return table;
}

const struct elf_section *elf_file_section(const struct elf_file *file, const char *name)
{
	vec_each(section, &file->sections) {
		if (section->header.sh_type != SHT_NOBITS && !strcmp(section->name, name))
			return section;
	}
	return NULL;
}

const struct elf_section *elf_file_section_of_type(const struct elf_file *file, unsigned type)
{
	vec_each(section, &file->sections) {
		if (section->header.sh_type == type)
			return section;
	}
	return NULL;
}

bool elf_file_offset_of(const struct elf_file *file, uint64_t address, uint64_t *offset_out)
{
	vec_each(segment, &file->segments) {
		if (segment->p_type == PT_LOAD && address - segment->p_vaddr < segment->p_filesz) {
			*offset_out = address - segment->p_vaddr + segment->p_offset;
			return true;
		}
	}
	return false;
}

static uint64_t text_address(const struct elf_file *file)
{
	vec_each(section, &file->sections) {
		if (!strcmp(section->name, ".text"))
			return section->header.sh_addr;
	}
	return 0;
}

uint64_t elf_file_shift_from(const struct elf_file *file, const struct elf_file *debug)
{
	if (text_address(file) && text_address(debug))
		return text_address(file) - text_address(debug);
	return file->header.e_entry - debug->header.e_entry;
}

struct build_id build_id_from_bytes(const uint8_t *bytes, size_t size)
{
	struct build_id id = { "" };

	for (size_t i = 0; size >= 2 && size <= BUILD_ID_MAX_BYTES && i < size; i++)
		snprintf(id.hex + 2 * i, 3, "%02x", bytes[i]);
	return id;
}

static void search_notes(struct elf_file *file, uint64_t offset, uint64_t size, uint64_t alignment)
{
	size_t next = 0, name_at, value_at;
	GElf_Nhdr note;

	if (*file->build_id.hex || size > NOTES_MAX_BYTES || !holds(file, offset, size))
		return;

	Elf_Data *notes =
		elf_file_table(file, offset, size, alignment == 8 ? ELF_T_NHDR8 : ELF_T_NHDR);

	while (notes && (next = gelf_getnote(notes, next, &note, &name_at, &value_at))) {
		const uint8_t *bytes = notes->d_buf;

		if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == sizeof("GNU") &&
		    !memcmp(bytes + name_at, "GNU", sizeof("GNU")))
			file->build_id = build_id_from_bytes(bytes + value_at, note.n_descsz);
	}
}

/* Sections first: the segments of a separate debug file may describe the stripped one. */
static void load_build_id(struct elf_file *file)
{
	unsigned areas = 0;

	vec_each(section, &file->sections) {
		const GElf_Shdr *header = &section->header;

		if (header->sh_type == SHT_NOTE && areas++ < NOTE_AREAS_MAX)
			search_notes(file, header->sh_offset, header->sh_size,
				     header->sh_addralign);
	}
	vec_each(segment, &file->segments) {
		if (segment->p_type == PT_NOTE && areas++ < NOTE_AREAS_MAX)
			search_notes(file, segment->p_offset, segment->p_filesz, segment->p_align);
	}
}

static void load_sections(struct elf_file *file)
{
	size_t names_index = file->header.e_shstrndx;
	struct elf_section section = { .name = "" };

	while ((section.handle = elf_getscn(file->elf, file->sections.count)) &&
	       gelf_getshdr(section.handle, &section.header))
		vec_push(&file->sections, section);
	file->damaged |= file->header.e_shoff && file->sections.count < file->header.e_shnum;
	if (names_index >= file->sections.count) {
		file->damaged |= file->sections.count > 1;
		return;
	}

	const GElf_Shdr *names = &file->sections.items[names_index].header;

	elf_file_read(file, names->sh_offset, names->sh_size, SECTION_NAMES_MAX_BYTES,
		      &file->section_names);
	vec_each(each, &file->sections) {
		if (each->header.sh_name < file->section_names.size)
			each->name = file->section_names.bytes + each->header.sh_name;
	}
}

static void load_segments(struct elf_file *file)
{
	GElf_Phdr segment;

	for (int i = 0; i < file->header.e_phnum && gelf_getphdr(file->elf, i, &segment); i++)
		vec_push(&file->segments, segment);
}

/*
 * libelf allocates for every header that a file claims, and a sparse file can claim billions
 * through the extended counts. Linked programs do not use those.
 */
static bool has_plain_header(int fd)
{
	union {
		Elf32_Ehdr narrow;
		Elf64_Ehdr wide;
	} header;

	if (pread(fd, &header, sizeof(header), 0) != sizeof(header) ||
	    memcmp(header.wide.e_ident, ELFMAG, SELFMAG) != 0 ||
	    header.wide.e_ident[EI_DATA] != ELFDATA2LSB)
		return false;
	if (header.wide.e_ident[EI_CLASS] == ELFCLASS32)
		return header.narrow.e_phnum <= SEGMENTS_MAX &&
		       (header.narrow.e_shnum || !header.narrow.e_shoff);
	return header.wide.e_phnum <= SEGMENTS_MAX && (header.wide.e_shnum || !header.wide.e_shoff);
}

bool elf_file_open(struct elf_file *file, int fd, struct error *err)
{
	AUTO_CLOSE int own = fcntl(fd, F_DUPFD_CLOEXEC, 0);
	struct stat status;

	if (own < 0 || fstat(own, &status))
		return error_errno(err, "reading the file");
	if (!S_ISREG(status.st_mode) || !status.st_size || !has_plain_header(own))
		return error_set(err, "not a little-endian ELF program, or its header is damaged");
	elf_version(EV_CURRENT);

	Elf *elf = elf_begin(own, ELF_C_READ, NULL);

	if (!elf || !gelf_getehdr(elf, &file->header)) {
		elf_end(elf);
		return error_set(err, "damaged ELF header");
	}
	file->elf = elf;
	file->fd = take_fd(&own);
	file->size_bytes = status.st_size;
	load_segments(file);
	load_sections(file);
	load_build_id(file);
	return true;
}

void elf_file_close(struct elf_file *file)
{
	if (!file->elf)
		return;
	elf_end(file->elf);
	cleanup_close(&file->fd);
	vec_deinit(&file->segments);
	vec_deinit(&file->sections);
	buffer_deinit(&file->section_names);
	*file = (struct elf_file){ 0 };
}
