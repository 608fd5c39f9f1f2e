#include "unwind/cfi.h"

#include <gelf.h>
#include <pthread.h>
#include <unistd.h>

#include "unwind/cfi_row.h"
#include "unwind/packing.h"

enum {
	MAX_TABLE_BYTES = 256 << 20,
	MAX_SECTIONS = 1 << 20,
};

enum table_kind {
	EH_FRAME,
	DEBUG_FRAME,
	TABLE_KINDS
};

struct table {
	bool is_loaded;
	struct cfi_section frames;
	cfi_index index;
};

struct cfi {
	pthread_mutex_t lock;
	const struct module *module;
	_Atomic bool damaged;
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

/* Without section headers, the table's end is known only to be in the same segment. */
static void read_eh_frame(struct cfi *cfi, Elf *elf, struct cfi_section *frames)
{
	const struct module *module = cfi->module;
	uint64_t size = MIN(MAX_TABLE_BYTES, module->status.st_size);
	GElf_Phdr segment;
	GElf_Shdr section;
	char head[16];

	if (find_section(elf, ".eh_frame", &section)) {
		frames->elf_address = section.sh_addr;
		size = MIN(size, section.sh_size);
	}
	for (int i = 0; !frames->elf_address && gelf_getphdr(elf, i, &segment); i++) {
		if (segment.p_type != PT_GNU_EH_FRAME)
			continue;

		struct cfi_section header = {
			head, module_read(module, segment.p_vaddr, head, sizeof(head)),
			segment.p_vaddr, true, module->arch
		};

		frames->elf_address = cfi_section_find_frames(&header);
		cfi->damaged |= !frames->elf_address;
	}
	if (!frames->elf_address || !size)
		return;

	char *bytes = xmalloc(size);

	frames->size = module_read(module, frames->elf_address, bytes, size);
	frames->bytes = xreallocarray(bytes, MAX(frames->size, 1), 1);
	cfi->damaged |= !frames->size;
}

static void read_debug_frame(struct cfi *cfi, Elf *elf, struct cfi_section *frames)
{
	int fd = cfi->module->fd;
	GElf_Shdr header;
	const char *name = find_section(elf, ".debug_frame", &header)	 ? ".debug_frame"
			   : find_section(elf, ".zdebug_frame", &header) ? ".zdebug_frame"
									 : NULL;
	struct packing packing;
	struct error ignored;

	if (!name)
		return;
	if (!packing_read(fd, elf, &header, name, &packing, &ignored) ||
	    packing.size_bytes > MAX_TABLE_BYTES) {
		cfi->damaged = true;
		return;
	}

	char *bytes = xmalloc(packing.size_bytes);

	frames->bytes = bytes;
	if (packing_unpack(fd, &packing, bytes, &ignored))
		frames->size = packing.size_bytes;
	else
		cfi->damaged = true;
}

static void load_table(struct cfi *cfi, enum table_kind kind)
{
	const struct module *module = cfi->module;
	struct table *table = &cfi->tables[kind];
	Elf *elf = module_is_intact(module) ? cfi_open_elf(module->fd) : NULL;

	table->is_loaded = true;
	table->frames =
		(struct cfi_section){ .is_eh_frame = kind == EH_FRAME, .arch = module->arch };
	if (elf)
		(kind == EH_FRAME ? read_eh_frame : read_debug_frame)(cfi, elf, &table->frames);
	cfi->damaged |= !elf || !cfi_index_build(&table->frames, &table->index);
	elf_end(elf);
}

/* A table never changes once it is loaded, so the results need no lock. */
static const struct cfi_index_entry *find_entry(struct cfi *cfi, uint64_t elf_pc,
						const struct cfi_section **frames_out)
{
	const struct cfi_index_entry *entry = NULL;

	pthread_mutex_lock(&cfi->lock);
	for (enum table_kind kind = 0; kind < TABLE_KINDS && !entry; kind++) {
		if (!cfi->tables[kind].is_loaded)
			load_table(cfi, kind);
		entry = cfi_index_find(&cfi->tables[kind].index, elf_pc);
		*frames_out = &cfi->tables[kind].frames;
	}
	pthread_mutex_unlock(&cfi->lock);
	return entry;
}

bool cfi_find_row(struct cfi *cfi, uint64_t elf_pc, struct cfi_row *row_out)
{
	const struct cfi_section *frames;
	const struct cfi_index_entry *entry = find_entry(cfi, elf_pc, &frames);

	if (!entry)
		return false;

	bool is_decoded = cfi_row_decode(row_out, frames, entry->offset, elf_pc);

	cfi->damaged |= !is_decoded;
	return is_decoded;
}

bool cfi_function(struct cfi *cfi, uint64_t elf_pc, struct code_range *function_out)
{
	const struct cfi_section *frames;
	const struct cfi_index_entry *entry = find_entry(cfi, elf_pc, &frames);

	if (entry)
		*function_out = (struct code_range){ entry->start, entry->start + entry->size };
	return entry;
}

bool cfi_is_damaged(struct cfi *cfi)
{
	return cfi->damaged;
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
	for (struct table *table = cfi->tables; table < cfi->tables + TABLE_KINDS; table++) {
		free((char *)table->frames.bytes);
		vec_deinit(&table->index);
	}
	pthread_mutex_destroy(&cfi->lock);
	free(cfi);
}
