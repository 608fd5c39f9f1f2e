#include "unwind/cfi_row.h"

#include <dwarf.h>

enum {
	MAX_REGISTER = 255,
	MAX_REMEMBERED_STATES = 256,
	MAX_ENTRY_BYTES = 1 << 20,
	SECTION_COUNT = 3, /* None, the names, and the entries. */
};

/* "r" a register, "u" or "s" a LEB128 number, "b" a block, or a size in bytes. NULL is invalid. */
static const char *operands_of(unsigned opcode)
{
	static const char *const forms[] = {
		[DW_CFA_nop] = "",
		[DW_CFA_advance_loc1] = "1",
		[DW_CFA_advance_loc2] = "2",
		[DW_CFA_advance_loc4] = "4",
		[DW_CFA_offset_extended] = "ru",
		[DW_CFA_restore_extended] = "r",
		[DW_CFA_undefined] = "r",
		[DW_CFA_same_value] = "r",
		[DW_CFA_register] = "rr",
		[DW_CFA_remember_state] = "",
		[DW_CFA_restore_state] = "",
		[DW_CFA_def_cfa] = "ru",
		[DW_CFA_def_cfa_register] = "r",
		[DW_CFA_def_cfa_offset] = "u",
		[DW_CFA_def_cfa_expression] = "b",
		[DW_CFA_expression] = "rb",
		[DW_CFA_offset_extended_sf] = "rs",
		[DW_CFA_def_cfa_sf] = "rs",
		[DW_CFA_def_cfa_offset_sf] = "s",
		[DW_CFA_val_offset] = "ru",
		[DW_CFA_val_offset_sf] = "rs",
		[DW_CFA_val_expression] = "rb",
		[DW_CFA_AARCH64_negate_ra_state] = "",
		[DW_CFA_GNU_args_size] = "u",
		[DW_CFA_GNU_negative_offset_extended] = "ru",
	};

	if (opcode >= DW_CFA_advance_loc) /* These have an operand in their low bits. */
		return (opcode & DW_CFA_restore) == DW_CFA_offset ? "u" : "";
	return opcode < ARRAY_SIZE(forms) ? forms[opcode] : NULL;
}

static bool is_harmless(struct cursor code)
{
	int remembered = 0;

	while (cursor_left(&code)) {
		unsigned opcode = cursor_uint(&code, 1);
		const char *operand = operands_of(opcode);

		remembered += (opcode == DW_CFA_remember_state) - (opcode == DW_CFA_restore_state);
		if (!operand || remembered < 0 || remembered > MAX_REMEMBERED_STATES)
			return false;
		for (; *operand; operand++) {
			if (*operand == 'r')
				code.failed |= cursor_uleb(&code) > MAX_REGISTER;
			else if (*operand == 'u')
				cursor_uleb(&code);
			else if (*operand == 's')
				cursor_sleb(&code);
			else if (*operand == 'b')
				cursor_take(&code, cursor_uleb(&code));
			else
				cursor_take(&code, *operand - '0');
		}
	}
	return !code.failed;
}

/* libdw takes the size of an address from the file's class. The fields have the same names. */
#define ADD_HEADERS(bits, image, frames, name, address, size)                                      \
	do {                                                                                       \
		struct {                                                                           \
			Elf##bits##_Ehdr file;                                                     \
			Elf##bits##_Shdr sections[SECTION_COUNT];                                  \
			char names[16];                                                            \
		} head = {                                                                         \
			.file = { .e_ident = { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS##bits, \
					       ELFDATA2LSB, EV_CURRENT },                          \
				  .e_type = ET_DYN,                                                \
				  .e_machine = (frames)->arch->elf_machine,                        \
				  .e_version = EV_CURRENT,                                         \
				  .e_shoff = sizeof(head.file),                                    \
				  .e_shentsize = sizeof(head.sections[0]),                         \
				  .e_shnum = SECTION_COUNT,                                        \
				  .e_shstrndx = 1 },                                               \
			.sections[1] = { .sh_type = SHT_STRTAB,                                    \
					 .sh_offset = sizeof(head) - sizeof(head.names),           \
					 .sh_size = sizeof(head.names) },                          \
			.sections[2] = { .sh_name = 1,                                             \
					 .sh_type = SHT_PROGBITS,                                  \
					 .sh_addr = (address),                                     \
					 .sh_offset = sizeof(head),                                \
					 .sh_size = (size) },                                      \
		};                                                                                 \
		memcpy(head.names + 1, name, strlen(name));                                        \
		buffer_add(image, &head, sizeof(head));                                            \
	} while (0)

/* A CIE or an FDE in its section. */
struct piece {
	uint64_t offset;
	ssize_t size;
	Dwarf_CFI_Entry entry;
};

static bool read_piece(const struct cfi_section *frames, uint64_t offset, struct piece *piece)
{
	piece->offset = offset;
	piece->size = cfi_section_entry(frames, offset, &piece->entry);
	return piece->size > 0 && piece->size <= MAX_ENTRY_BYTES;
}

/* The CIE comes first. The FDE keeps its address, for it may count from that. */
static void write_image(struct buffer *image, const struct cfi_section *frames,
			const struct piece *cie, const struct piece *fde)
{
	const char *name = frames->is_eh_frame ? ".eh_frame" : ".debug_frame";
	uint64_t address = frames->elf_address + fde->offset - cie->size;

	if (frames->arch->word_bytes == 4)
		ADD_HEADERS(32, image, frames, name, address, cie->size + fde->size);
	else
		ADD_HEADERS(64, image, frames, name, address, cie->size + fde->size);
	buffer_add(image, frames->bytes + cie->offset, cie->size);
	buffer_add(image, frames->bytes + fde->offset, fde->size);

	size_t head_bytes = (const char *)fde->entry.fde.start - (frames->bytes + fde->offset);
	size_t pointer_bytes = head_bytes > 8 ? 8 : 4, pointer_offset = head_bytes - pointer_bytes;
	uint64_t pointer = frames->is_eh_frame ? cie->size + pointer_offset : 0;

	memcpy(image->bytes + image->size - fde->size + pointer_offset, &pointer, pointer_bytes);
}

bool cfi_row_decode(struct cfi_row *row, const struct cfi_section *frames, uint64_t offset,
		    uint64_t elf_pc)
{
	struct code_range range;
	struct piece cie, fde;

	if (!read_piece(frames, offset, &fde) ||
	    !read_piece(frames, fde.entry.fde.CIE_pointer, &cie))
		return false;

	const Dwarf_CIE *common = &cie.entry.cie;

	if (common->initial_instructions > common->initial_instructions_end ||
	    !is_harmless((struct cursor){ common->initial_instructions,
					  common->initial_instructions_end, false }) ||
	    !is_harmless(cfi_section_read_fde(frames, common, &fde.entry.fde, &range)))
		return false;
	write_image(&row->image, frames, &cie, &fde);
	row->elf = elf_memory(row->image.bytes, row->image.size);
	if (frames->is_eh_frame) {
		row->table = dwarf_getcfi_elf(row->elf);
	} else {
		row->dwarf = dwarf_begin_elf(row->elf, DWARF_C_READ, NULL);
		row->table = dwarf_getcfi(row->dwarf);
	}
	return row->table && dwarf_cfi_addrframe(row->table, elf_pc, &row->frame) == 0;
}

void cfi_row_deinit(struct cfi_row *row)
{
	free(row->frame);
	if (row->dwarf)
		dwarf_end(row->dwarf);
	else
		dwarf_cfi_end(row->table);
	elf_end(row->elf);
	buffer_deinit(&row->image);
}
