#include "unwind/symbols/symbol_table.h"

#include "base/text.h"

enum {
	SYMBOLS_MAX = 4 << 20,
	ALIASES_MAX = 256,
	COMPARED_BYTES = 1024,
};

/* What speaks against showing an alias, the gravest first. */
enum {
	OBSCURE_LOCAL = 1 << 6,
	OBSCURE_UNTYPED = 1 << 5,
	OBSCURE_OBSOLETE = 1 << 4,
	OBSCURE_UNDERSCORE = 1 << 2, /* For each leading one, up to three. */
	OBSCURE_WEAK = 1 << 0,
};

static uint8_t obscurity_of(const GElf_Sym *symbol, const char *name, bool obsolete)
{
	unsigned binding = GELF_ST_BIND(symbol->st_info), underscores = 0;

	/* The vDSO's documented names have this prefix; its other ones pose as libc's. */
	while (underscores < 3 && name[underscores] == '_' && !text_starts_with(name, "__vdso_"))
		underscores++;
	return (binding == STB_LOCAL ? OBSCURE_LOCAL : 0) |
	       (GELF_ST_TYPE(symbol->st_info) == STT_NOTYPE ? OBSCURE_UNTYPED : 0) |
	       (obsolete ? OBSCURE_OBSOLETE : 0) | underscores * OBSCURE_UNDERSCORE |
	       (binding == STB_WEAK ? OBSCURE_WEAK : 0);
}

/* The section of a symbol that is in code; else NULL. */
static const GElf_Shdr *code_section(const struct elf_file *file, const GElf_Sym *symbol)
{
	if (symbol->st_shndx >= MIN(file->sections.count, SHN_LORESERVE))
		return NULL;

	const GElf_Shdr *header = &file->sections.items[symbol->st_shndx].header;

	return header->sh_flags & SHF_EXECINSTR ? header : NULL;
}

static bool names_code(const struct elf_file *file, const GElf_Sym *symbol, const char *name)
{
	unsigned type = GELF_ST_TYPE(symbol->st_info);

	if (symbol->st_shndx == SHN_UNDEF || symbol->st_shndx == SHN_ABS || *name == '@')
		return false;
	if (type == STT_FUNC || type == STT_GNU_IFUNC)
		return true;
	/* "$x" marks AArch64 code, ".L1" is a jump target, and annobin marks ranges. */
	return type == STT_NOTYPE && code_section(file, symbol) && *name != '$' && *name != '.';
}

static void add_to(struct symbol_table *table, range_list *ranges, uint64_t start, uint64_t end,
		   struct symbol symbol)
{
	ranges_add(ranges, start, end, table->symbols.count);
	vec_push(&table->symbols, symbol);
}

void symbol_table_add(struct symbol_table *table, uint64_t start, uint64_t end,
		      struct symbol symbol)
{
	add_to(table, &table->functions, start, end, symbol);
}

static void add_stored(struct symbol_table *table, const struct elf_file *file,
		       const GElf_Sym *stored, struct symbol symbol, uint64_t shift)
{
	const GElf_Shdr *section = code_section(file, stored);
	uint64_t start = stored->st_value + shift;

	if (stored->st_size)
		symbol_table_add(table, start, start + stored->st_size, symbol);
	else
		add_to(table, &table->labels, start,
		       section ? section->sh_addr + section->sh_size + shift : UINT64_MAX, symbol);
}

void symbol_table_keep_names(struct symbol_table *table, struct elf_symbols *symbols)
{
	table->names_size_bytes += symbols->names.size;
	vec_push(&table->name_blocks, symbols->names.bytes);
	symbols->names = (struct buffer){ 0 };
}

void symbol_table_load(struct symbol_table *table, struct elf_file *file, unsigned type,
		       uint64_t shift)
{
	AUTO(elf_symbols_deinit) struct elf_symbols symbols = { 0 };
	GElf_Sym stored;

	if (!elf_symbols_load(&symbols, file, type))
		return;
	for (size_t i = 0; i < symbols.count; i++) {
		const char *name = elf_symbols_get(&symbols, i, &stored);

		if (!name || !names_code(file, &stored, name))
			continue;
		if (table->symbols.count >= SYMBOLS_MAX) {
			file->damaged = true;
			break;
		}

		bool obsolete = elf_symbols_is_obsolete(&symbols, i, name);
		struct symbol symbol = { name, obscurity_of(&stored, name, obsolete), false };

		add_stored(table, file, &stored, symbol, shift);
		table->has_locals |= type == SHT_SYMTAB && symbol.obscurity & OBSCURE_LOCAL;
	}
	symbol_table_keep_names(table, &symbols);
}

void symbol_table_sort(struct symbol_table *table)
{
	ranges_sort(&table->functions);
	ranges_sort(&table->labels);
}

static size_t length_without_version(const char *name)
{
	size_t length = strnlen(name, COMPARED_BYTES);
	const char *at = memchr(name, '@', length);

	return at ? (size_t)(at - name) : length;
}

static int compare_aliases(const struct symbol *a, const struct symbol *b)
{
	if (a->obscurity != b->obscurity)
		return COMPARE(a->obscurity, b->obscurity);
	return COMPARE(length_without_version(a->name), length_without_version(b->name))
		       ?: strncmp(a->name, b->name, COMPARED_BYTES);
}

/* The best of `found` and of the ranges before it that have the same start. */
static const struct symbol *best_alias(const struct symbol_table *table, const range_list *ranges,
				       const struct range *found)
{
	const struct symbol *best = &table->symbols.items[found->value];
	size_t index = found - ranges->items;

	for (size_t back = 1; back <= MIN(index, ALIASES_MAX); back++) {
		const struct range *other = &ranges->items[index - back];

		if (other->start != found->start)
			break;
		if (compare_aliases(&table->symbols.items[other->value], best) < 0)
			best = &table->symbols.items[other->value];
	}
	return best;
}

const struct symbol *symbol_table_find(const struct symbol_table *table, uint64_t elf_pc)
{
	const struct range *found = ranges_next_holding(&table->functions, elf_pc, NULL);

	return found ? best_alias(table, &table->functions, found) : NULL;
}

const struct symbol *symbol_table_find_label(const struct symbol_table *table, uint64_t elf_pc,
					     uint64_t function_start)
{
	const struct range *function = ranges_preceding(&table->functions, elf_pc);
	const struct range *label = ranges_preceding(&table->labels, function_start);

	/* The label at a function's start names it better than one on a loop inside it. */
	if (!label || label->start != function_start)
		label = ranges_preceding(&table->labels, elf_pc);
	if (!label || label->end <= elf_pc || (function && function->reach > label->start))
		return NULL;
	/* Without the CFI, a function that has no symbol could lie between label and address. */
	if (function_start ? label->start < function_start
			   : !table->has_locals && label->start != elf_pc)
		return NULL;
	return best_alias(table, &table->labels, label);
}

size_t symbol_table_size_bytes(const struct symbol_table *table)
{
	return table->symbols.capacity * sizeof(struct symbol) + table->names_size_bytes +
	       ranges_size_bytes(&table->functions) + ranges_size_bytes(&table->labels);
}

void symbol_table_deinit(struct symbol_table *table)
{
	vec_each(block, &table->name_blocks)
		free(*block);
	vec_deinit(&table->name_blocks);
	vec_deinit(&table->symbols);
	vec_deinit(&table->functions);
	vec_deinit(&table->labels);
}
