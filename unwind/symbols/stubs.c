#include "unwind/symbols/stubs.h"

#include "base/cursor.h"
#include "base/map.h"

enum {
	PLT_MAX_BYTES = 4 << 20,
	PLT_ENTRY_MAX_BYTES = 16,
	RELOCATION_SECTIONS_MAX = 4,
	VDSO_MAX_BYTES = 64 << 10,
};

struct plt {
	struct elf_file *file;
	uint64_t got_address;
	range_list entries; /* Each value is the address of the slot that it jumps through. */
	struct map slots;   /* Slot -> 1 + the index of its entry. */
};

static void skip_endbr(struct cursor *code)
{
	if (cursor_left(code) >= 4 && !memcmp(code->next, "\xf3\x0f\x1e", 3))
		cursor_take(code, 4);
}

/* These two return the slot that the entry at `address` jumps through, or 0. */
static uint64_t decode_x86(const struct plt *plt, struct cursor code, uint64_t address)
{
	const uint8_t *start = code.next;

	skip_endbr(&code);
	if (cursor_left(&code) && *code.next == 0xf2) /* The BND prefix. */
		cursor_take(&code, 1);

	unsigned opcode = cursor_uint(&code, 2);
	uint64_t operand = cursor_int(&code, 4);

	if (opcode == 0xa3ff) /* jmp *N(%ebx) */
		return (uint32_t)(plt->got_address + operand);
	if (opcode != 0x25ff) /* jmp *N(%rip), or jmp *N */
		return 0;
	if (plt->file->header.e_machine == EM_386)
		return (uint32_t)operand;
	return address + (code.next - start) + operand;
}

static uint64_t decode_aarch64(struct cursor code, uint64_t address)
{
	uint64_t adrp = cursor_uint(&code, 4), ldr = cursor_uint(&code, 4);

	/* adrp x16, PAGE; ldr x17, [x16, OFFSET] */
	if ((adrp & 0x9f00001f) != 0x90000010 || (ldr & 0xffc003ff) != 0xf9400211)
		return 0;

	uint64_t pages = (adrp >> 5 & 0x7ffff) << 2 | (adrp >> 29 & 3);

	return (address & ~UINT64_C(0xfff)) + ((int64_t)(pages << 43) >> 31) +
	       (ldr >> 10 & 0xfff) * 8;
}

static void find_entries(struct plt *plt, const char *section_name)
{
	AUTO(buffer_deinit) struct buffer bytes = { 0 };
	bool aarch64 = plt->file->header.e_machine == EM_AARCH64;

	if (!elf_file_read_section(plt->file, section_name, PLT_MAX_BYTES, &bytes))
		return;

	uint64_t base = elf_file_section(plt->file, section_name)->header.sh_addr;

	for (size_t at = 0; at < bytes.size; at += aarch64 ? 4 : 8) {
		size_t size = MIN(bytes.size - at, PLT_ENTRY_MAX_BYTES);
		struct cursor code = cursor_over(bytes.bytes + at, size);
		uint64_t start = base + at;
		uint64_t slot =
			aarch64 ? decode_aarch64(code, start) : decode_x86(plt, code, start);

		if (!slot || start + size < start)
			continue;
		if (plt->entries.count && vec_last(&plt->entries).start < start)
			vec_last(&plt->entries).end = MIN(vec_last(&plt->entries).end, start);
		ranges_add(&plt->entries, start, start + size, slot);
		map_put(&plt->slots, slot, plt->entries.count);
	}
}

static bool get_relocation(Elf_Data *table, int index, GElf_Rela *relocation_out)
{
	GElf_Rel plain;

	if (table->d_type == ELF_T_RELA)
		return gelf_getrela(table, index, relocation_out);
	if (!gelf_getrel(table, index, &plain))
		return false;
	*relocation_out = (GElf_Rela){ plain.r_offset, plain.r_info, 0 };
	return true;
}

static const char *target_of(const struct symbol_table *table, const struct elf_symbols *dynamic,
			     const GElf_Rela *relocation)
{
	GElf_Sym stored;

	if (GELF_R_SYM(relocation->r_info))
		return elf_symbols_get(dynamic, GELF_R_SYM(relocation->r_info), &stored);

	/* An indirect function of this file: the addend is its resolver, which bears its name. */
	const struct symbol *resolver = symbol_table_find(table, relocation->r_addend);

	return resolver ? resolver->name : NULL;
}

static void name_entries(const struct plt *plt, const struct symbol_table *table,
			 const struct elf_symbols *dynamic, const char **names)
{
	unsigned sections = 0;
	GElf_Rela relocation;

	vec_each(section, &plt->file->sections) {
		const GElf_Shdr *header = &section->header;

		if ((header->sh_type != SHT_RELA && header->sh_type != SHT_REL) ||
		    !(header->sh_flags & SHF_ALLOC) || sections++ >= RELOCATION_SECTIONS_MAX)
			continue;

		Elf_Data *relocations =
			elf_file_table(plt->file, header->sh_offset, header->sh_size,
				       header->sh_type == SHT_RELA ? ELF_T_RELA : ELF_T_REL);

		for (int i = 0; relocations && get_relocation(relocations, i, &relocation); i++) {
			uint64_t entry = map_get(&plt->slots, relocation.r_offset);

			if (entry && !names[entry - 1])
				names[entry - 1] = target_of(table, dynamic, &relocation) ?: "";
		}
	}
}

void stubs_add_plt(struct symbol_table *table, struct elf_file *file)
{
	static const char *const sections[] = { ".plt", ".plt.sec", ".plt.got", ".iplt" };
	const struct elf_section *got =
		elf_file_section(file, ".got.plt") ?: elf_file_section(file, ".got");
	struct plt plt = { .file = file, .got_address = got ? got->header.sh_addr : 0 };
	AUTO(elf_symbols_deinit) struct elf_symbols dynamic = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(sections); i++)
		find_entries(&plt, sections[i]);
	if (!plt.entries.count)
		return;

	AUTO_FREE const char **names = xcalloc(plt.entries.count, sizeof(*names));

	elf_symbols_load(&dynamic, file, SHT_DYNSYM);
	name_entries(&plt, table, &dynamic, names);
	for (size_t i = 0; i < plt.entries.count; i++) {
		if (names[i] && *names[i])
			symbol_table_add(table, plt.entries.items[i].start,
					 plt.entries.items[i].end,
					 (struct symbol){ .name = names[i], .is_stub = true });
	}
	symbol_table_keep_names(table, &dynamic);
	symbol_table_sort(table);
	vec_deinit(&plt.entries);
	map_deinit(&plt.slots);
}

void stubs_add_vdso_bodies(struct symbol_table *table, struct elf_file *file)
{
	AUTO(buffer_deinit) struct buffer image = { 0 };
	uint64_t offset;

	if (file->header.e_machine != EM_X86_64 || file->size_bytes > VDSO_MAX_BYTES ||
	    !elf_file_read(file, 0, file->size_bytes, VDSO_MAX_BYTES, &image))
		return;
	vec_each(function, &table->functions) {
		struct cursor code = cursor_over(image.bytes, image.size);

		if (!elf_file_offset_of(file, function->start, &offset))
			continue;
		cursor_take(&code, offset);

		uint64_t size = function->end - function->start;
		const uint8_t *first = code.next;

		skip_endbr(&code);

		unsigned opcode = cursor_uint(&code, 1);
		uint64_t body = function->end + cursor_int(&code, opcode == 0xe9 ? 4 : 1);

		/* As a label, it names just the function that the CFI says starts there. */
		if ((opcode == 0xe9 || opcode == 0xeb) && (uint64_t)(code.next - first) == size)
			ranges_add(&table->labels, body, UINT64_MAX, function->value);
	}
	symbol_table_sort(table);
}
