#include "unwind/cfi_index.h"

#include <dwarf.h>

#include "base/cursor.h"
#include "base/map.h"

enum {
	FORMAT_MASK = 0x0f,
	BASE_MASK = 0x70,
	KNOWN_ENCODING = 0x100, /* Keeps an encoding nonzero in a map. */
};

static uint64_t take_encoded(struct cursor *cursor, unsigned encoding,
			     const struct cfi_section *section, const struct arch *arch)
{
	uint64_t here = section->elf_address + ((const char *)cursor->next - section->bytes);
	uint64_t base = (encoding & BASE_MASK) == DW_EH_PE_pcrel ? here : 0;
	uint64_t mask = arch->word_bytes == 4 ? UINT32_MAX : UINT64_MAX;
	unsigned format = encoding & FORMAT_MASK;

	switch (format) {
	case DW_EH_PE_absptr:
		return (base + cursor_uint(cursor, arch->word_bytes)) & mask;
	case DW_EH_PE_uleb128:
		return (base + cursor_uleb(cursor)) & mask;
	case DW_EH_PE_sleb128:
		return (base + cursor_sleb(cursor)) & mask;
	case DW_EH_PE_udata2 ... DW_EH_PE_udata8:
		return (base + cursor_uint(cursor, 2 << (format - DW_EH_PE_udata2))) & mask;
	case DW_EH_PE_sdata2:
		return (base + cursor_int(cursor, 2)) & mask;
	case DW_EH_PE_sdata4:
		return (base + cursor_int(cursor, 4)) & mask;
	case DW_EH_PE_sdata8:
		return (base + cursor_int(cursor, 8)) & mask;
	default:
		cursor->failed = true;
		return 0;
	}
}

/* How the entries that use this CIE write their addresses. */
static unsigned address_encoding(const Dwarf_CIE *cie, const struct cfi_section *frames,
				 const struct arch *arch)
{
	struct cursor data = cursor_over(cie->augmentation_data, cie->augmentation_data_size);

	for (const char *letter = cie->augmentation; *letter && cursor_left(&data); letter++) {
		if (*letter == 'R')
			return cursor_uint(&data, 1);
		if (*letter == 'L')
			cursor_take(&data, 1);
		else if (*letter == 'P')
			take_encoded(&data, cursor_uint(&data, 1), frames, arch);
	}
	return DW_EH_PE_absptr;
}

static int compare_starts(const void *a, const void *b)
{
	return COMPARE(((const struct code_range *)a)->start,
		       ((const struct code_range *)b)->start);
}

bool cfi_index_build(const struct cfi_section *frames, bool eh_frame, const struct arch *arch,
		     function_list *functions)
{
	const unsigned char identity[EI_NIDENT] = {
		[EI_CLASS] = arch->word_bytes == 4 ? ELFCLASS32 : ELFCLASS64,
		[EI_DATA] = ELFDATA2LSB,
	};
	Elf_Data data = { .d_buf = (char *)frames->bytes, .d_size = frames->size };
	AUTO(map_deinit) struct map encodings = { 0 };
	Dwarf_CFI_Entry entry;
	Dwarf_Off offset = 0, next;
	int result;

	for (; !(result = dwarf_next_cfi(identity, &data, eh_frame, offset, &next, &entry));
	     offset = next) {
		if (dwarf_cfi_cie_p(&entry)) {
			map_put(&encodings, offset,
				KNOWN_ENCODING | address_encoding(&entry.cie, frames, arch));
			continue;
		}

		struct cursor fields = { entry.fde.start, MAX(entry.fde.start, entry.fde.end),
					 false };
		unsigned encoding = map_get(&encodings, entry.fde.CIE_pointer);
		uint64_t start = take_encoded(&fields, encoding, frames, arch);
		uint64_t size = take_encoded(&fields, encoding & FORMAT_MASK, frames, arch);

		/* Linkers leave the entries of discarded code at address 0. */
		if (encoding && !fields.failed && start && start + size > start)
			vec_push(functions, (struct code_range){ start, start + size });
	}
	vec_sort(functions, compare_starts);
	return result > 0;
}

bool cfi_index_find(const function_list *functions, uint64_t elf_pc,
		    struct code_range *function_out)
{
	size_t after = 0;

	for (size_t left = functions->count; left; left /= 2) {
		if (functions->items[after + left / 2].start <= elf_pc) {
			after += left / 2 + 1;
			left--;
		}
	}
	if (!after || elf_pc >= functions->items[after - 1].limit)
		return false;
	*function_out = functions->items[after - 1];
	return true;
}

bool cfi_search_table_check(const struct cfi_section *search, const struct arch *arch,
			    uint64_t *frames_address_out)
{
	struct cursor fields = cursor_over(search->bytes, search->size);
	unsigned version = cursor_uint(&fields, 1), address_format = cursor_uint(&fields, 1);
	unsigned count_format = cursor_uint(&fields, 1), entry_format = cursor_uint(&fields, 1);
	uint64_t address = take_encoded(&fields, address_format, search, arch);

	if (version != 1 || fields.failed)
		return false;
	*frames_address_out = address;

	uint64_t count = cursor_uint(&fields, 4);

	return address_format == (DW_EH_PE_pcrel | DW_EH_PE_sdata4) &&
	       count_format == DW_EH_PE_udata4 &&
	       entry_format == (DW_EH_PE_datarel | DW_EH_PE_sdata4) && count &&
	       count <= cursor_left(&fields) / 8;
}
