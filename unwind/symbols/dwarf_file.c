#include "unwind/symbols/dwarf_file.h"

#include <endian.h>

#include "base/cursor.h"
#include "base/text.h"

enum {
	WORTH_A_THREAD_BYTES = 256 << 10, /* Compressed. */
	UNITS_MAX = 1 << 18,
	UNIT_BYTES = 1024, /* About what libdw keeps for each. */
};

bool elf_file_has_dwarf(const struct elf_file *file)
{
	return elf_file_section(file, ".debug_info") || elf_file_section(file, ".zdebug_info");
}

/* "line" for ".debug_line" and ".zdebug_line"; NULL for a section that naming does not need. */
static const char *needed_kind(const struct elf_section *section)
{
	static const char *const kinds[] = { "info", "abbrev",	 "str",
					     "line", "line_str", "str_offsets",
					     "addr", "ranges",	 "rnglists" };
	const char *name = section->name;

	if (section->header.sh_type == SHT_NOBITS ||
	    (!text_starts_with(name, ".debug_") && !text_starts_with(name, ".zdebug_")))
		return NULL;
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		if (!strcmp(strchr(name, '_') + 1, kinds[i]))
			return kinds[i];
	}
	return NULL;
}

static bool is_gnu_compressed(const struct elf_section *section)
{
	return !(section->header.sh_flags & SHF_COMPRESSED) && section->name[1] == 'z';
}

/* The most memory that the section takes, by its compression header if it has one. */
static uint64_t loaded_size(struct elf_file *file, const struct elf_section *section)
{
	AUTO(buffer_deinit) struct buffer bytes = { 0 };
	size_t word = gelf_fsize(file->elf, ELF_T_ADDR, 1, EV_CURRENT);
	bool gnu = is_gnu_compressed(section);
	uint64_t size = 0;

	if ((gnu || section->header.sh_flags & SHF_COMPRESSED) &&
	    elf_file_read(file, section->header.sh_offset, 16, 16, &bytes)) {
		struct cursor header = cursor_over(bytes.bytes, bytes.size);

		cursor_take(&header, gnu ? sizeof("ZLIB") - 1 : word);
		size = gnu ? be64toh(cursor_uint(&header, 8)) : cursor_uint(&header, word);
	}
	return MAX(size, section->header.sh_size);
}

/*
 * libdw reads every debug section that it knows, and follows .gnu_debugaltlink to any path on the
 * host. It passes over a section that has no contents.
 */
static bool hide_section(struct elf_section *section)
{
	GElf_Shdr header = section->header;

	header.sh_type = SHT_NOBITS;
	return gelf_update_shdr(section->handle, &header);
}

static bool is_still_compressed(const struct elf_section *section)
{
	GElf_Shdr header;

	return !gelf_getshdr(section->handle, &header) || header.sh_flags & SHF_COMPRESSED;
}

static const Elf_Data *load_section(struct elf_section *section, const char *kind)
{
	if (is_still_compressed(section) && elf_compress(section->handle, 0, 0) < 0)
		return NULL;
	/* Tools leave a .zdebug section plain if compression would not shrink it. */
	if (is_gnu_compressed(section))
		elf_compress_gnu(section->handle, 0, 0);

	Elf_Data *data = elf_getdata(section->handle, NULL);

	/* Older versions of libdw trust the last string to end. */
	if (data && data->d_buf && data->d_size && text_ends_with(kind, "str"))
		((char *)data->d_buf)[data->d_size - 1] = '\0';
	return data;
}

static bool check_size(struct dwarf_file *debug, size_t limit_bytes, struct error *err)
{
	vec_each(section, &debug->file.sections) {
		uint64_t size = needed_kind(section) ? loaded_size(&debug->file, section) : 0;

		if (size > limit_bytes - debug->size_bytes)
			return error_set(err, "it needs more than the %s of memory left for it",
					 text_size(limit_bytes).text);
		debug->size_bytes += size;
	}
	return true;
}

/* If this fails, load_section() tries again and learns why. */
static void *inflate_section(void *handle)
{
	elf_compress(handle, 0, 0);
	return NULL;
}

/* Once a section has been read, inflating it changes nothing of libelf's but that section. */
static void start_inflater(struct dwarf_file *debug)
{
	const struct elf_section *largest = NULL;

	vec_each(section, &debug->file.sections) {
		if (needed_kind(section) && section->header.sh_flags & SHF_COMPRESSED &&
		    section->header.sh_size >
			    (largest ? largest->header.sh_size : WORTH_A_THREAD_BYTES))
			largest = section;
	}
	if (largest && elf_getdata(largest->handle, NULL) &&
	    !pthread_create(&debug->inflater, NULL, inflate_section, largest->handle))
		debug->inflating = largest->handle;
}

static void join_inflater(struct dwarf_file *debug)
{
	if (TAKE(debug->inflating))
		pthread_join(debug->inflater, NULL);
}

static const struct elf_section *names_section(const struct dwarf_file *debug)
{
	return &debug->file.sections.items[debug->file.header.e_shstrndx];
}

static bool prepare_section(struct dwarf_file *debug, struct elf_section *section,
			    struct error *err)
{
	const char *kind = needed_kind(section);

	if (kind ? !load_section(section, kind)
		 : section != names_section(debug) && !hide_section(section))
		return error_set(err, "%.40s: %s", section->name, elf_errmsg(-1));
	return true;
}

static bool load_sections(struct dwarf_file *debug, struct error *err)
{
	struct elf_section *last = NULL;

	vec_each(section, &debug->file.sections) {
		if (debug->inflating && section->handle == debug->inflating)
			last = section;
		else if (!prepare_section(debug, section, err))
			return false;
	}
	join_inflater(debug);
	if (last && !prepare_section(debug, last, err))
		return false;
	vec_each(section, &debug->file.sections) {
		if (!debug->line_programs && !strcmp(needed_kind(section) ?: "", "line"))
			debug->line_programs = elf_getdata(section->handle, NULL);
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

static bool check_headers(struct dwarf_file *debug, size_t limit_bytes, struct error *err)
{
	if (!debug->file.section_names.size)
		return error_set(err, "its sections have no names");
	if (names_section(debug)->header.sh_flags & SHF_COMPRESSED)
		return error_set(err, "its section names are compressed");
	return check_size(debug, limit_bytes, err);
}

bool dwarf_file_open(struct dwarf_file *debug, int fd, size_t limit_bytes, struct error *err)
{
	if (!elf_file_open(&debug->file, fd, err) || !check_headers(debug, limit_bytes, err)) {
		dwarf_file_close(debug);
		return false;
	}
	start_inflater(debug);
	return true;
}

static bool load(struct dwarf_file *debug, struct error *err)
{
	if (!load_sections(debug, err))
		return false;
	debug->dwarf = dwarf_begin_elf(debug->file.elf, DWARF_C_READ, NULL);
	if (!debug->dwarf)
		return error_set(err, "%s", dwarf_errmsg(-1));
	elf_file_release(&debug->file);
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
	join_inflater(debug);
	dwarf_end(debug->dwarf);
	elf_file_close(&debug->file);
	*debug = (struct dwarf_file){ 0 };
}
