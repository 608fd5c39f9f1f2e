/*
 * libdw gets a small ELF image that holds only the table. Given the file, it would read and
 * decompress all debug data to reach .debug_frame, and read the whole of a file that has no section
 * headers.
 */
#include "unwind/cfi.h"

#include <gelf.h>
#include <pthread.h>
#include <unistd.h>

#include "base/buffer.h"
#include "unwind/cfi_index.h"

enum {
	MAX_TABLE_BYTES = 256 << 20,
	MAX_SECTIONS = 1 << 20,
};

enum table_kind {
	EH_FRAME,
	DEBUG_FRAME,
	TABLE_KINDS
};

/* The start of an image. The contents of its sections follow. */
struct image_head {
	Elf64_Ehdr file;
	Elf64_Shdr sections[4];
	char names[48];
};

enum {
	SECTION_NAMES = 1,
	SECTION_FRAMES,
	SECTION_SEARCH
};

struct table {
	bool loaded, indexed;
	struct buffer image;
	struct cfi_section frames, search; /* Their bytes are in the image. */
	Elf *elf;
	Dwarf *dwarf;
	Dwarf_CFI *rows;
	function_list functions;
};

struct cfi {
	pthread_mutex_t lock;
	const struct module *module;
	bool damaged;
	struct table tables[TABLE_KINDS];
};

Elf *cfi_open_elf(int fd)
{
	Elf64_Ehdr head;

	/* libelf allocates for every section at once, and with e_shnum 0 there may be 2^32. */
	if (pread(fd, &head, sizeof(head), 0) != sizeof(head))
		return NULL;

	bool wide = head.e_ident[EI_CLASS] == ELFCLASS64;
	Elf32_Ehdr narrow;
	uint32_t count = 0;

	memcpy(&narrow, &head, sizeof(narrow));

	uint64_t first = wide ? head.e_shoff : narrow.e_shoff;
	uint64_t at = wide ? offsetof(Elf64_Shdr, sh_size) : offsetof(Elf32_Shdr, sh_size);

	if (first && !(wide ? head.e_shnum : narrow.e_shnum) &&
	    pread(fd, &count, sizeof(count), (off_t)(first + at)) > 0 && count > MAX_SECTIONS)
		return NULL;
	elf_version(EV_CURRENT);
	return elf_begin(fd, ELF_C_READ, NULL);
}

static Elf_Scn *find_section(Elf *elf, const char *wanted, GElf_Shdr *header_out)
{
	size_t names;

	if (elf_getshdrstrndx(elf, &names) != 0 ||
	    !gelf_getshdr(elf_getscn(elf, names), header_out) ||
	    header_out->sh_size > MAX_TABLE_BYTES || header_out->sh_flags & SHF_COMPRESSED)
		return NULL;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		if (!gelf_getshdr(section, header_out) || header_out->sh_type == SHT_NOBITS)
			continue;

		const char *name = elf_strptr(elf, names, header_out->sh_name);

		if (name && strcmp(name, wanted) == 0)
			return header_out->sh_size <= MAX_TABLE_BYTES ? section : NULL;
	}
	return NULL;
}

/* Appends loaded bytes, up to the end of their segment at most. */
static struct cfi_section add_loaded(const struct module *module, struct buffer *image,
				     uint64_t elf_address, uint64_t size)
{
	struct cfi_section section = { .elf_address = elf_address };

	size = MIN(MIN(size, MAX_TABLE_BYTES), (uint64_t)module->status.st_size);
	section.size = module_read(module, elf_address, buffer_reserve(image, size), size);
	image->size += section.size;
	return section;
}

static void read_eh_frame(struct cfi *cfi, Elf *elf, struct table *table)
{
	const struct module *module = cfi->module;
	uint64_t address = 0, size = MAX_TABLE_BYTES;
	GElf_Phdr segment;
	GElf_Shdr header;

	for (int i = 0; !table->search.size && gelf_getphdr(elf, i, &segment); i++) {
		if (segment.p_type == PT_GNU_EH_FRAME)
			table->search = add_loaded(module, &table->image, segment.p_vaddr,
						   segment.p_filesz);
	}
	table->search.bytes = table->image.bytes + sizeof(struct image_head);
	if (!cfi_search_table_check(&table->search, module->arch, &address)) {
		cfi->damaged |= table->search.size && !address;
		table->image.size -= table->search.size;
		table->search.size = 0;
	}
	if (find_section(elf, ".eh_frame", &header)) {
		address = header.sh_addr;
		size = header.sh_size;
	}
	if (address) {
		table->frames = add_loaded(module, &table->image, address, size);
		cfi->damaged |= size && !table->frames.size;
	}
}

static bool decompress(Elf_Scn *section, const GElf_Shdr *header, bool old_style)
{
	GElf_Chdr compression;
	uint64_t size;

	if (old_style) {
		Elf_Data *data = elf_rawdata(section, NULL);

		if (!data || data->d_size < 4 + sizeof(size))
			return false;
		memcpy(&size, (char *)data->d_buf + 4, sizeof(size));
		return be64toh(size) <= MAX_TABLE_BYTES && elf_compress_gnu(section, 0, 0) >= 0;
	}
	return !(header->sh_flags & SHF_COMPRESSED) ||
	       (gelf_getchdr(section, &compression) && compression.ch_size <= MAX_TABLE_BYTES &&
		elf_compress(section, 0, 0) >= 0);
}

static void read_debug_frame(struct cfi *cfi, Elf *elf, struct table *table)
{
	GElf_Shdr header;
	Elf_Scn *usual = find_section(elf, ".debug_frame", &header);
	Elf_Scn *section = usual ?: find_section(elf, ".zdebug_frame", &header);

	if (!section)
		return;

	Elf_Data *data = decompress(section, &header, !usual) ? elf_getdata(section, NULL) : NULL;

	if (!data || !data->d_buf) {
		cfi->damaged = true;
		return;
	}
	buffer_add(&table->image, data->d_buf, data->d_size);
	table->frames.size = data->d_size;
}

static Elf64_Shdr describe(uint32_t name, const struct cfi_section *section, size_t offset)
{
	return (Elf64_Shdr){ .sh_name = name,
			     .sh_type = SHT_PROGBITS,
			     .sh_addr = section->elf_address,
			     .sh_offset = offset,
			     .sh_size = section->size };
}

static void write_head(struct table *table, enum table_kind kind, const struct arch *arch)
{
	struct image_head head = {
		.file = { .e_ident = { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB,
				       EV_CURRENT },
			  .e_type = ET_DYN,
			  .e_machine = arch->elf_machine,
			  .e_version = EV_CURRENT,
			  .e_shoff = offsetof(struct image_head, sections),
			  .e_ehsize = sizeof(Elf64_Ehdr),
			  .e_shentsize = sizeof(Elf64_Shdr),
			  .e_shnum = table->search.size ? SECTION_SEARCH + 1 : SECTION_FRAMES + 1,
			  .e_shstrndx = SECTION_NAMES },
		.sections[SECTION_NAMES] = { .sh_type = SHT_STRTAB,
					     .sh_offset = offsetof(struct image_head, names),
					     .sh_size = sizeof(head.names) },
		.names = "\0.eh_frame\0.debug_frame\0.eh_frame_hdr",
	};
	size_t frames_offset = sizeof(head) + table->search.size;

	/* libdw looks no further than .eh_frame, so its search table must come first. */
	head.sections[head.file.e_shnum - 1] =
		describe(kind == EH_FRAME ? 1 : 11, &table->frames, frames_offset);
	if (table->search.size)
		head.sections[SECTION_FRAMES] = describe(24, &table->search, sizeof(head));
	memcpy(table->image.bytes, &head, sizeof(head));
	table->frames.bytes = table->image.bytes + frames_offset;
}

/* libdw takes the size of an address from the file's class. */
static void narrow_head(struct table *table)
{
	struct image_head wide;
	char *next = table->image.bytes;

	memcpy(&wide, next, sizeof(wide));

	Elf32_Ehdr file = { .e_type = ET_DYN,
			    .e_machine = wide.file.e_machine,
			    .e_version = EV_CURRENT,
			    .e_shoff = sizeof(file),
			    .e_ehsize = sizeof(file),
			    .e_shentsize = sizeof(Elf32_Shdr),
			    .e_shnum = wide.file.e_shnum,
			    .e_shstrndx = SECTION_NAMES };

	memcpy(file.e_ident, wide.file.e_ident, EI_NIDENT);
	file.e_ident[EI_CLASS] = ELFCLASS32;
	next = mempcpy(next, &file, sizeof(file));
	for (const Elf64_Shdr *from = wide.sections; from < wide.sections + file.e_shnum; from++) {
		Elf32_Shdr section = { .sh_name = from->sh_name,
				       .sh_type = from->sh_type,
				       .sh_addr = from->sh_addr,
				       .sh_offset = from->sh_offset,
				       .sh_size = from->sh_size };

		next = mempcpy(next, &section, sizeof(section));
	}
}

static struct table *load_table(struct cfi *cfi, enum table_kind kind)
{
	const struct module *module = cfi->module;
	struct table *table = &cfi->tables[kind];

	if (table->loaded)
		return table;
	table->loaded = true;

	Elf *elf = module_is_intact(module) ? cfi_open_elf(module->fd) : NULL;

	buffer_add(&table->image, &(struct image_head){ 0 }, sizeof(struct image_head));
	if (elf)
		(kind == EH_FRAME ? read_eh_frame : read_debug_frame)(cfi, elf, table);
	cfi->damaged |= !elf;
	elf_end(elf);
	if (!table->frames.size)
		return table;
	table->image.bytes = xreallocarray(table->image.bytes, table->image.size, 1);
	write_head(table, kind, module->arch);
	if (module->arch->word_bytes == 4)
		narrow_head(table);
	table->elf = elf_memory(table->image.bytes, table->image.size);
	if (kind == EH_FRAME) {
		table->rows = dwarf_getcfi_elf(table->elf);
	} else {
		table->dwarf = dwarf_begin_elf(table->elf, DWARF_C_READ, NULL);
		table->rows = dwarf_getcfi(table->dwarf);
	}
	cfi->damaged |= !table->rows;
	return table;
}

static bool find_function(struct cfi *cfi, enum table_kind kind, uint64_t elf_pc,
			  struct code_range *function_out)
{
	struct table *table = load_table(cfi, kind);

	if (!table->indexed && table->frames.size)
		cfi->damaged |= !cfi_index_build(&table->frames, kind == EH_FRAME,
						 cfi->module->arch, &table->functions);
	table->indexed = true;
	return cfi_index_find(&table->functions, elf_pc, function_out);
}

static Dwarf_Frame *find_frame(struct cfi *cfi, enum table_kind kind, uint64_t elf_pc)
{
	struct table *table = load_table(cfi, kind);
	struct code_range function;
	Dwarf_Frame *frame;

	/* Without a search table, libdw would decode and keep every entry to find none. */
	if (!table->rows || (!table->search.size && !find_function(cfi, kind, elf_pc, &function)))
		return NULL;
	if (dwarf_cfi_addrframe(table->rows, elf_pc, &frame) == 0)
		return frame;
	cfi->damaged |= find_function(cfi, kind, elf_pc, &function);
	return NULL;
}

Dwarf_Frame *cfi_frame(struct cfi *cfi, uint64_t elf_pc)
{
	pthread_mutex_lock(&cfi->lock);

	Dwarf_Frame *frame =
		find_frame(cfi, EH_FRAME, elf_pc) ?: find_frame(cfi, DEBUG_FRAME, elf_pc);

	pthread_mutex_unlock(&cfi->lock);
	return frame;
}

bool cfi_function(struct cfi *cfi, uint64_t elf_pc, struct code_range *function_out)
{
	pthread_mutex_lock(&cfi->lock);

	bool found = find_function(cfi, EH_FRAME, elf_pc, function_out) ||
		     find_function(cfi, DEBUG_FRAME, elf_pc, function_out);

	pthread_mutex_unlock(&cfi->lock);
	return found;
}

bool cfi_is_damaged(struct cfi *cfi)
{
	pthread_mutex_lock(&cfi->lock);

	bool damaged = cfi->damaged;

	pthread_mutex_unlock(&cfi->lock);
	return damaged;
}

struct cfi *cfi_create(const struct module *module)
{
	struct cfi *cfi = xcalloc(1, sizeof(*cfi));

	pthread_mutex_init(&cfi->lock, NULL);
	cfi->module = module;
	return cfi;
}

void cfi_destroy(struct cfi *cfi)
{
	if (!cfi)
		return;
	dwarf_cfi_end(cfi->tables[EH_FRAME].rows);
	for (struct table *table = cfi->tables; table < cfi->tables + TABLE_KINDS; table++) {
		dwarf_end(table->dwarf);
		elf_end(table->elf);
		buffer_deinit(&table->image);
		vec_deinit(&table->functions);
	}
	pthread_mutex_destroy(&cfi->lock);
	free(cfi);
}
