#include "unwind/symbols/elf_symbols.h"

#include "base/cursor.h"

enum {
	NAMES_MAX_BYTES = 512 << 20,
	DYNAMIC_MAX_BYTES = 64 << 10,
	HASH_MAX_BYTES = 16 << 20,
	VERSION_HIDDEN = 0x8000,
};

/* File offsets and sizes. */
struct placement {
	uint64_t table, count;
	uint64_t names, names_size;
	uint64_t versions; /* 0 if there are none. */
};

static size_t symbol_size(const struct elf_file *file)
{
	return gelf_fsize(file->elf, ELF_T_SYM, 1, EV_CURRENT);
}

static bool place_by_sections(struct elf_file *file, unsigned type, struct placement *place)
{
	const struct elf_section *table = elf_file_section_of_type(file, type);
	const struct elf_section *versions = elf_file_section_of_type(file, SHT_GNU_versym);

	if (!table)
		return false;
	if (table->header.sh_link >= file->sections.count ||
	    file->sections.items[table->header.sh_link].header.sh_type != SHT_STRTAB) {
		file->damaged = true;
		return false;
	}

	const GElf_Shdr *names = &file->sections.items[table->header.sh_link].header;

	*place = (struct placement){
		.table = table->header.sh_offset,
		.count = table->header.sh_size / symbol_size(file),
		.names = names->sh_offset,
		.names_size = names->sh_size,
		.versions = versions && type == SHT_DYNSYM ? versions->header.sh_offset : 0,
	};
	return true;
}

/* The GNU hash table does not store the count: the last symbol ends the highest bucket's chain. */
static uint64_t count_by_gnu_hash(struct cursor table, size_t word_bytes)
{
	uint64_t buckets = cursor_uint(&table, 4), first_hashed = cursor_uint(&table, 4);
	uint64_t bloom_words = cursor_uint(&table, 4), last = 0;

	cursor_take(&table, 4 + bloom_words * word_bytes);
	while (buckets-- && !table.failed) {
		uint64_t chain = cursor_uint(&table, 4);

		last = MAX(last, chain);
	}
	if (last < first_hashed)
		return first_hashed;
	cursor_take(&table, 4 * (last - first_hashed));
	while (!table.failed && !(cursor_uint(&table, 4) & 1))
		last++;
	return table.failed ? 0 : last + 1;
}

static uint64_t count_by_hash(struct elf_file *file, uint64_t offset, bool gnu)
{
	AUTO(buffer_deinit) struct buffer bytes = { 0 };
	uint64_t left = file->size_bytes - MIN(offset, file->size_bytes);

	elf_file_read(file, offset, MIN(left, gnu ? HASH_MAX_BYTES : 8), HASH_MAX_BYTES, &bytes);

	struct cursor table = cursor_over(bytes.bytes, bytes.size);

	if (gnu)
		return count_by_gnu_hash(table, gelf_fsize(file->elf, ELF_T_ADDR, 1, EV_CURRENT));
	cursor_take(&table, 4);
	return cursor_uint(&table, 4);
}

static Elf_Data *dynamic_entries(struct elf_file *file)
{
	vec_each(segment, &file->segments) {
		if (segment->p_type == PT_DYNAMIC)
			return elf_file_table(file, segment->p_offset,
					      MIN(segment->p_filesz, DYNAMIC_MAX_BYTES), ELF_T_DYN);
	}
	return NULL;
}

static bool place_by_segments(struct elf_file *file, struct placement *place)
{
	Elf_Data *entries = dynamic_entries(file);
	uint64_t hash = 0, gnu_hash = 0;
	GElf_Dyn entry;

	for (int i = 0; entries && gelf_getdyn(entries, i, &entry) && entry.d_tag != DT_NULL; i++) {
		uint64_t *offset = entry.d_tag == DT_SYMTAB	? &place->table
				   : entry.d_tag == DT_STRTAB	? &place->names
				   : entry.d_tag == DT_VERSYM	? &place->versions
				   : entry.d_tag == DT_HASH	? &hash
				   : entry.d_tag == DT_GNU_HASH ? &gnu_hash
								: NULL;

		if (offset)
			elf_file_offset_of(file, entry.d_un.d_ptr, offset);
		if (entry.d_tag == DT_STRSZ)
			place->names_size = entry.d_un.d_val;
	}
	if (!place->table || !place->names || !(hash || gnu_hash))
		return false;
	place->count = count_by_hash(file, hash ?: gnu_hash, !hash);
	return true;
}

static bool load_placed(struct elf_symbols *symbols, struct elf_file *file,
			const struct placement *place)
{
	symbols->table =
		elf_file_table(file, place->table, place->count * symbol_size(file), ELF_T_SYM);
	if (!symbols->table ||
	    !elf_file_read(file, place->names, place->names_size, NAMES_MAX_BYTES, &symbols->names))
		return false;
	if (place->versions)
		symbols->versions = elf_file_table(file, place->versions,
						   place->count * sizeof(GElf_Versym), ELF_T_HALF);
	symbols->count = place->count;
	return true;
}

bool elf_symbols_load(struct elf_symbols *symbols, struct elf_file *file, unsigned type)
{
	struct placement by_sections, by_segments = { 0 };

	if (place_by_sections(file, type, &by_sections) && load_placed(symbols, file, &by_sections))
		return true;
	return type == SHT_DYNSYM && place_by_segments(file, &by_segments) &&
	       load_placed(symbols, file, &by_segments);
}

void elf_symbols_deinit(struct elf_symbols *symbols)
{
	buffer_deinit(&symbols->names);
	*symbols = (struct elf_symbols){ 0 };
}

const char *elf_symbols_get(const struct elf_symbols *symbols, size_t index, GElf_Sym *symbol_out)
{
	if (index >= symbols->count || !gelf_getsym(symbols->table, index, symbol_out) ||
	    symbol_out->st_name >= symbols->names.size)
		return NULL;

	const char *name = symbols->names.bytes + symbol_out->st_name;

	return *name ? name : NULL;
}

bool elf_symbols_is_obsolete(const struct elf_symbols *symbols, size_t index, const char *name)
{
	GElf_Versym version;

	if (symbols->versions)
		return gelf_getversym(symbols->versions, index, &version) &&
		       version & VERSION_HIDDEN;

	/* In .symtab the current version is "name@@VERSION", and an older one "name@VERSION". */
	const char *at = memchr(name, '@', strnlen(name, 256));

	return at && at[1] != '@';
}

static bool search(struct elf_file *file, unsigned type, const char *wanted, uint64_t *address_out)
{
	AUTO(elf_symbols_deinit) struct elf_symbols symbols = { 0 };
	GElf_Sym symbol;

	elf_symbols_load(&symbols, file, type);
	for (size_t i = 0; i < symbols.count; i++) {
		const char *name = elf_symbols_get(&symbols, i, &symbol);

		if (name && symbol.st_shndx != SHN_UNDEF && !strcmp(name, wanted) &&
		    !elf_symbols_is_obsolete(&symbols, i, name)) {
			*address_out = symbol.st_value;
			return true;
		}
	}
	return false;
}

bool elf_symbol_address(int fd, const char *name, uint64_t *address_out)
{
	AUTO(elf_file_close) struct elf_file file = { 0 };
	struct error ignored;

	return elf_file_open(&file, fd, &ignored) &&
	       (search(&file, SHT_DYNSYM, name, address_out) ||
		search(&file, SHT_SYMTAB, name, address_out));
}
