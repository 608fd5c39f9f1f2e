#include "unwind/cfi_index.h"

#include <dwarf.h>

enum {
	FORMAT_MASK = 0x0f,
	BASE_MASK = 0x70,
};

static uint64_t take_encoded(struct cursor *cursor, unsigned encoding,
			     const struct cfi_section *section)
{
	uint64_t here = section->elf_address + ((const char *)cursor->next - section->bytes);
	uint64_t base = (encoding & BASE_MASK) == DW_EH_PE_pcrel ? here : 0;
	uint64_t mask = section->arch->word_bytes == 4 ? UINT32_MAX : UINT64_MAX;
	unsigned format = encoding & FORMAT_MASK;

	cursor->failed |= (encoding & BASE_MASK) > DW_EH_PE_pcrel;
	switch (format) {
	case DW_EH_PE_absptr:
		return (base + cursor_uint(cursor, section->arch->word_bytes)) & mask;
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

/* How the entries that use this CIE write their addresses; DW_EH_PE_omit if that is unclear. */
static unsigned address_encoding(const Dwarf_CIE *cie, const struct cfi_section *frames)
{
	struct cursor data = cursor_over(cie->augmentation_data, cie->augmentation_data_size);
	const char *letter = cie->augmentation;

	if (*letter && *letter++ != 'z')
		return DW_EH_PE_omit;
	for (; *letter == 'L' || *letter == 'P' || *letter == 'S'; letter++) {
		if (*letter == 'L')
			cursor_take(&data, 1);
		else if (*letter == 'P')
			take_encoded(&data, cursor_uint(&data, 1), frames);
	}

	unsigned encoding = *letter == 'R' ? cursor_uint(&data, 1) : DW_EH_PE_absptr;

	return data.failed || (*letter && strchr(letter + 1, 'R')) ? DW_EH_PE_omit : encoding;
}

struct cursor cfi_section_read_fde(const struct cfi_section *frames, const Dwarf_CIE *cie,
				   const Dwarf_FDE *fde, struct code_range *range_out)
{
	struct cursor fields = { fde->start, MAX(fde->start, fde->end), false };
	unsigned encoding = address_encoding(cie, frames);

	range_out->start = take_encoded(&fields, encoding, frames);
	range_out->limit = range_out->start + take_encoded(&fields, encoding & FORMAT_MASK, frames);
	if (*cie->augmentation)
		cursor_take(&fields, cursor_uleb(&fields));
	return fields;
}

ssize_t cfi_section_entry(const struct cfi_section *frames, uint64_t offset,
			  Dwarf_CFI_Entry *entry_out)
{
	const unsigned char identity[EI_NIDENT] = {
		[EI_CLASS] = frames->arch->word_bytes == 4 ? ELFCLASS32 : ELFCLASS64,
		[EI_DATA] = ELFDATA2LSB,
	};
	Elf_Data data = { .d_buf = (char *)frames->bytes, .d_size = frames->size };
	Dwarf_Off next;

	if (offset >= frames->size)
		return 0;

	int result = dwarf_next_cfi(identity, &data, frames->is_eh_frame, offset, &next, entry_out);

	if (result > 0)
		return 0;
	return result == 0 && next > offset && next <= frames->size ? (ssize_t)(next - offset) : -1;
}

static int compare_starts(const void *a, const void *b)
{
	return COMPARE(((const struct cfi_index_entry *)a)->start,
		       ((const struct cfi_index_entry *)b)->start);
}

bool cfi_index_build(const struct cfi_section *frames, cfi_index *index)
{
	uint64_t cie_offset = UINT64_MAX;
	Dwarf_CFI_Entry entry, cie = { .cie.augmentation = "" };
	struct code_range range;
	ssize_t size;

	for (uint64_t at = 0; (size = cfi_section_entry(frames, at, &entry)) > 0; at += size) {
		if (dwarf_cfi_cie_p(&entry))
			continue;
		if (entry.fde.CIE_pointer != cie_offset &&
		    (cfi_section_entry(frames, entry.fde.CIE_pointer, &cie) <= 0 ||
		     !dwarf_cfi_cie_p(&cie)))
			break;
		cie_offset = entry.fde.CIE_pointer;
		/* Linkers leave the entries of discarded code at address 0. */
		if (!cfi_section_read_fde(frames, &cie.cie, &entry.fde, &range).failed &&
		    range.start && range.limit > range.start &&
		    range.limit - range.start <= UINT32_MAX)
			vec_push(index, (struct cfi_index_entry){ range.start,
								  range.limit - range.start, at });
	}
	vec_sort(index, compare_starts);
	return size == 0;
}

const struct cfi_index_entry *cfi_index_find(const cfi_index *index, uint64_t elf_pc)
{
	const struct cfi_index_entry *below = NULL;

	for (size_t low = 0, high = index->count; low < high;) {
		size_t middle = (low + high) / 2;

		if (index->items[middle].start > elf_pc) {
			high = middle;
		} else {
			below = &index->items[middle];
			low = middle + 1;
		}
	}
	return below && elf_pc - below->start < below->size ? below : NULL;
}

uint64_t cfi_section_find_frames(const struct cfi_section *header)
{
	struct cursor fields = cursor_over(header->bytes, header->size);
	unsigned version = cursor_uint(&fields, 1), encoding = cursor_uint(&fields, 1);

	cursor_take(&fields, 2);

	uint64_t address = take_encoded(&fields, encoding, header);

	return version == 1 && !fields.failed ? address : 0;
}
