/*
 * libdw gets an ELF image made here, with only the needed sections, already unpacked. Given the
 * real file it would inflate every debug section, slowly, and follow .gnu_debugaltlink to any path.
 */
#include "unwind/symbols/dwarf_file.h"

#include <pthread.h>
#include <stdatomic.h>
#include <sys/mman.h>

#include "base/text.h"
#include "unwind/packing.h"

enum {
	WORTH_A_THREAD_BYTES = 256 << 10, /* Of the largest section, as it is stored. */
	UNITS_MAX = 1 << 18,
	UNIT_BYTES = 1024, /* About what libdw keeps for each. */
	SECTION_ALIGNMENT = 8,
	/* They save page faults, but to find many the kernel might move the target's pages. */
	HUGE_PAGES_MAX_BYTES = 16 << 20,
};

static const char needed[][24] = {
	".debug_info",	   ".debug_abbrev",	 ".debug_str",	".debug_line",
	".debug_line_str", ".debug_str_offsets", ".debug_addr", ".debug_ranges",
	".debug_rnglists", ".debug_aranges",
};

struct image_head {
	Elf64_Ehdr file;
	Elf64_Shdr none, names, sections[ARRAY_SIZE(needed)];
	char name_table[sizeof(needed)];
};

struct part {
	const char *name; /* In `needed`. */
	struct packing packing;
	size_t image_offset;
	bool failed;
	struct error error;
};

struct unpacking {
	int fd;
	char *image;
	struct part parts[ARRAY_SIZE(needed)]; /* The largest first. */
	size_t count;
	_Atomic size_t taken;
	bool has_helper;
	pthread_t helper;
};

static const struct elf_section *find_section(const struct elf_file *file, const char *name)
{
	AUTO_FREE char *old_name = xasprintf(".z%s", name + 1);

	return elf_file_section(file, name) ?: elf_file_section(file, old_name);
}

bool elf_file_has_dwarf(const struct elf_file *file)
{
	return find_section(file, ".debug_info");
}

/* Linkers keep the debug data of discarded functions, and give it addresses at or near 0. */
static uint64_t lowest_code_address(const struct elf_file *file)
{
	uint64_t lowest = UINT64_MAX;

	vec_each(section, &file->sections) {
		if (section->header.sh_flags & SHF_EXECINSTR)
			lowest = MIN(lowest, section->header.sh_addr);
	}
	return lowest == UINT64_MAX ? 1 : MAX(lowest, 1);
}

static int compare_parts(const void *left, const void *right)
{
	const struct part *a = left, *b = right;

	return COMPARE(b->packing.stored_bytes, a->packing.stored_bytes);
}

static bool plan_parts(struct dwarf_file *debug, const struct elf_file *file, size_t limit_bytes,
		       struct error *err)
{
	struct unpacking *unpacking = debug->unpacking;

	debug->image_bytes = sizeof(struct image_head);
	for (size_t i = 0; i < ARRAY_SIZE(needed); i++) {
		const struct elf_section *section = find_section(file, needed[i]);
		struct part part = { .name = needed[i], .image_offset = debug->image_bytes };

		if (!section)
			continue;
		if (!packing_read(file->fd, file->elf, &section->header, section->name,
				  &part.packing, err))
			return error_wrap(err, "%s", part.name);

		uint64_t size = MAX(part.packing.size_bytes, part.packing.stored_bytes);

		if (size > limit_bytes - debug->size_bytes)
			return error_set(err, "it needs more than the %s of memory left for it",
					 text_size(limit_bytes).text);
		debug->size_bytes += size;
		debug->image_bytes += roundup(part.packing.size_bytes, SECTION_ALIGNMENT);
		unpacking->parts[unpacking->count++] = part;
	}
	qsort(unpacking->parts, unpacking->count, sizeof(struct part), compare_parts);
	return true;
}

static void write_head(const struct unpacking *unpacking, const struct elf_file *file)
{
	struct image_head *head = (struct image_head *)unpacking->image;

	head->file = (Elf64_Ehdr){
		.e_ident = { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB,
			     EV_CURRENT },
		.e_type = ET_DYN,
		.e_machine = file->header.e_machine,
		.e_version = EV_CURRENT,
		.e_ehsize = sizeof(Elf64_Ehdr),
		.e_shoff = offsetof(struct image_head, none),
		.e_shentsize = sizeof(Elf64_Shdr),
		.e_shnum = 2 + unpacking->count,
		.e_shstrndx = 1,
	};
	memcpy(head->name_table, needed, sizeof(needed));
	head->names = (Elf64_Shdr){ .sh_name = sizeof(needed) - 1,
				    .sh_type = SHT_STRTAB,
				    .sh_offset = offsetof(struct image_head, name_table),
				    .sh_size = sizeof(needed) };
	for (size_t i = 0; i < unpacking->count; i++) {
		const struct part *part = &unpacking->parts[i];

		head->sections[i] = (Elf64_Shdr){ .sh_name = part->name - (const char *)needed,
						  .sh_type = SHT_PROGBITS,
						  .sh_offset = part->image_offset,
						  .sh_size = part->packing.size_bytes };
	}
}

static bool map_image(struct dwarf_file *debug, struct error *err)
{
	char *image = mmap(NULL, debug->image_bytes, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (image == MAP_FAILED)
		return error_errno(err, "taking %s of memory", text_size(debug->image_bytes).text);
	madvise(image, MIN(debug->image_bytes, HUGE_PAGES_MAX_BYTES), MADV_HUGEPAGE);
	debug->image = debug->unpacking->image = image;
	return true;
}

static void *unpack_parts(void *argument)
{
	struct unpacking *unpacking = argument;

	for (size_t i; (i = unpacking->taken++) < unpacking->count;) {
		struct part *part = &unpacking->parts[i];

		part->failed = !packing_unpack(unpacking->fd, &part->packing,
					       unpacking->image + part->image_offset, &part->error);
	}
	return NULL;
}

bool dwarf_file_open(struct dwarf_file *debug, const struct elf_file *file, size_t limit_bytes,
		     struct error *err)
{
	struct unpacking *unpacking = debug->unpacking = xcalloc(1, sizeof(*unpacking));

	unpacking->fd = file->fd;
	debug->code_start = lowest_code_address(file);
	if (!plan_parts(debug, file, limit_bytes, err) || !map_image(debug, err)) {
		dwarf_file_close(debug);
		return false;
	}
	write_head(unpacking, file);
	unpacking->has_helper = unpacking->parts[0].packing.stored_bytes > WORTH_A_THREAD_BYTES &&
				!pthread_create(&unpacking->helper, NULL, unpack_parts, unpacking);
	return true;
}

static void join_helper(struct unpacking *unpacking)
{
	if (unpacking && unpacking->has_helper) {
		pthread_join(unpacking->helper, NULL);
		unpacking->has_helper = false;
	}
}

static bool finish_parts(struct dwarf_file *debug, struct error *err)
{
	AUTO_FREE struct unpacking *unpacking = TAKE(debug->unpacking);

	unpack_parts(unpacking);
	join_helper(unpacking);
	for (size_t i = 0; i < unpacking->count; i++) {
		const struct part *part = &unpacking->parts[i];
		char *bytes = debug->image + part->image_offset;
		size_t size = part->packing.size_bytes;

		if (part->failed)
			return error_set(err, "%s: %s", part->name, part->error.text);
		/* Older versions of libdw trust the last string to end. */
		if (size && text_ends_with(part->name, "str"))
			bytes[size - 1] = '\0';
		if (!strcmp(part->name, ".debug_line"))
			debug->line_programs = cursor_over(bytes, size);
		if (!strcmp(part->name, ".debug_aranges"))
			debug->aranges = cursor_over(bytes, size);
	}
	return true;
}

/* libdw allocates for every unit that comes before one that it is asked about. */
static bool check_units(struct dwarf_file *debug, struct error *err)
{
	Dwarf_Off offset = 0, next;
	size_t count = 0;

	while (!dwarf_nextcu(debug->dwarf, offset, &next, NULL, NULL, NULL, NULL) &&
	       next > offset) {
		if (++count > UNITS_MAX)
			return error_set(err, "it has more than %d units", UNITS_MAX);
		offset = next;
	}
	debug->size_bytes += count * UNIT_BYTES;
	return true;
}

static bool load(struct dwarf_file *debug, struct error *err)
{
	if (!finish_parts(debug, err))
		return false;
	debug->elf = elf_memory(debug->image, debug->image_bytes);
	debug->dwarf = debug->elf ? dwarf_begin_elf(debug->elf, DWARF_C_READ, NULL) : NULL;
	if (!debug->dwarf)
		return error_set(err, "%s", debug->elf ? dwarf_errmsg(-1) : elf_errmsg(-1));
	return check_units(debug, err);
}

bool dwarf_file_load(struct dwarf_file *debug, struct error *err)
{
	if (load(debug, err))
		return true;
	dwarf_file_close(debug);
	return false;
}

void dwarf_file_close(struct dwarf_file *debug)
{
	join_helper(debug->unpacking);
	free(debug->unpacking);
	dwarf_end(debug->dwarf);
	elf_end(debug->elf);
	if (debug->image)
		munmap(debug->image, debug->image_bytes);
	*debug = (struct dwarf_file){ 0 };
}
