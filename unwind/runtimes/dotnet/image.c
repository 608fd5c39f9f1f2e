/* The formats are those of ECMA-335, partition II, sections 24.2 and 25. */
#include "unwind/runtimes/dotnet/image.h"

#include "base/alloc.h"
#include "base/cursor.h"

enum {
	DOS_NEXT_HEADER = 0x3c,
	PE_SIGNATURE = 0x4550,
	PE_SECTION_COUNT = 6,
	PE_OPTIONAL_SIZE = 20,
	PE_OPTIONAL = 24,
	OPTIONAL_MAGIC_64 = 0x20b,
	OPTIONAL_CLI_32 = 96 + 14 * 8,
	OPTIONAL_CLI_64 = 112 + 14 * 8,
	MAX_SECTIONS = 96,
	CLI_METADATA = 8,
	METADATA_SIGNATURE = 0x424a5342,
	MAX_ROOT_BYTES = 768,
};

struct section {
	char name[8];
	uint32_t size, rva, file_size, file_offset, unused[4];
};

struct pe {
	struct clr_reader reader;
	struct clr_image image;
	uint64_t sections;
	unsigned section_count;
};

static uint64_t file_offset_of(struct pe *pe, uint32_t rva)
{
	struct section section;

	for (size_t i = 0; i < MIN(pe->section_count, MAX_SECTIONS); i++) {
		if (clr_read(&pe->reader, pe->sections + i * sizeof(section), &section,
			     sizeof(section)) &&
		    rva >= section.rva && rva - section.rva < section.file_size)
			return (uint64_t)section.file_offset + (rva - section.rva);
	}
	return UINT32_MAX;
}

/* Reads an RVA and a size. */
static struct clr_span read_directory(struct pe *pe, uint64_t address)
{
	uint64_t entry = clr_read_word(&pe->reader, address);
	uint32_t rva = entry, size = entry >> 32;
	uint64_t offset = pe->image.is_mapped ? rva : file_offset_of(pe, rva);

	pe->reader.failed |= !size || offset + size > pe->image.size;
	return (struct clr_span){ pe->image.base + offset, size };
}

static bool find_root(struct pe *pe, struct clr_span *root_out)
{
	struct clr_reader *reader = &pe->reader;
	uint64_t offset = clr_read_uint(reader, pe->image.base + DOS_NEXT_HEADER, 4);
	uint64_t header = pe->image.base + offset, optional = header + PE_OPTIONAL;

	if (offset >= pe->image.size || clr_read_uint(reader, header, 4) != PE_SIGNATURE)
		return false;
	pe->section_count = clr_read_uint(reader, header + PE_SECTION_COUNT, 2);
	pe->sections = optional + clr_read_uint(reader, header + PE_OPTIONAL_SIZE, 2);

	bool is_64_bit = clr_read_uint(reader, optional, 2) == OPTIONAL_MAGIC_64;
	struct clr_span cli =
		read_directory(pe, optional + (is_64_bit ? OPTIONAL_CLI_64 : OPTIONAL_CLI_32));

	*root_out = read_directory(pe, cli.address + CLI_METADATA);
	return !reader->failed;
}

static bool parse_root(struct cursor *cursor, struct clr_span root, struct clr_streams *streams)
{
	if (cursor_uint(cursor, 4) != METADATA_SIGNATURE)
		return false;
	cursor_take(cursor, 8);
	cursor_take(cursor, cursor_uint(cursor, 4) + 2); /* The version's text, and flags. */
	for (size_t left = cursor_uint(cursor, 2); left && !cursor->failed; left--) {
		uint64_t offset = cursor_uint(cursor, 4);
		struct clr_span span = { root.address + offset, cursor_uint(cursor, 4) };
		const char *name = cursor_text(cursor);

		cursor_take(cursor, 3 - strlen(name) % 4);
		if (offset + span.size > root.size)
			return false;
		if (strcmp(name, "#~") == 0 || strcmp(name, "#-") == 0)
			streams->tables = span;
		else if (strcmp(name, "#Strings") == 0)
			streams->strings = span;
		else if (strcmp(name, "#GUID") == 0)
			streams->guids = span;
	}
	return !cursor->failed;
}

bool clr_image_streams(struct memory *memory, struct clr_image image,
		       struct clr_streams *streams_out)
{
	struct pe pe = { .reader.memory = memory, .image = image };
	uint8_t bytes[MAX_ROOT_BYTES];
	struct clr_span root;

	*streams_out = (struct clr_streams){ 0 };
	if (!find_root(&pe, &root))
		return false;

	struct cursor cursor = cursor_over(bytes, MIN(root.size, sizeof(bytes)));

	return clr_read(&pe.reader, root.address, bytes, cursor_left(&cursor)) &&
	       parse_root(&cursor, root, streams_out);
}
