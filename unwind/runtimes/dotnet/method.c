#include "unwind/runtimes/dotnet/method.h"

#include "base/hash.h"

enum {
	DESCRIPTOR_ALIGNMENT = 8,
	KIND_MASK = 7,
	KIND_DYNAMIC = 7,
	ROW_PART_BITS = 12, /* A descriptor has the low part of its row, and its chunk the high. */
	ROW_PART_MASK = (1 << ROW_PART_BITS) - 1,
	TYPE_MODULE = 24,
	ASSEMBLY_IMAGE = 8,
	LAYOUT_IS_MAPPED = 1,
	METHOD_TOKEN = 0x06000000,
};

/* The starts of a MethodDesc, a MethodDescChunk and a PEImageLayout. */
struct descriptor {
	uint16_t low_row;
	uint8_t place, unused;
	uint16_t slot, flags;
};

struct chunk {
	uint64_t type, next;
	uint8_t size, count;
	uint16_t high_row;
};

struct image_layout {
	uint64_t class, base;
	uint32_t size, flags;
};

static uint64_t read_module_id(struct memory *memory, struct clr_image image)
{
	struct clr_metadata metadata;

	return clr_metadata_open(&metadata, memory, image) ? clr_metadata_id(&metadata) : 0;
}

static void identify_module(const struct clr_offsets *offsets, struct clr_reader *reader,
			    struct memory *images, struct clr_method *method)
{
	uint64_t assembly = clr_read_word(reader, method->module + offsets->module_assembly);
	uint64_t image = clr_read_word(reader, assembly + ASSEMBLY_IMAGE);
	struct image_layout layout;

	method->module_id = 0;
	method->text[0] = '\0';
	if (image && clr_read(reader, clr_read_word(reader, image + offsets->image_layout), &layout,
			      sizeof(layout))) {
		method->image = (struct clr_image){ layout.base, layout.size,
						    layout.flags & LAYOUT_IS_MAPPED };
		method->module_id = read_module_id(images, method->image);
	}
	if (!method->module_id)
		clr_read_text(reader, clr_read_word(reader, method->module + offsets->module_name),
			      method->text);
}

static void identify_defined(const struct clr_offsets *offsets, struct clr_reader *reader,
			     struct memory *images, uint64_t address, struct descriptor descriptor,
			     struct clr_method *method)
{
	struct chunk chunk = { 0 };

	clr_read(reader,
		 address - (uint64_t)descriptor.place * DESCRIPTOR_ALIGNMENT - sizeof(chunk),
		 &chunk, sizeof(chunk));
	method->row = (chunk.high_row & ROW_PART_MASK) << ROW_PART_BITS |
		      (descriptor.low_row & ROW_PART_MASK);

	uint64_t module = clr_read_word(reader, chunk.type + TYPE_MODULE);

	reader->failed |= !method->row;
	if (module != method->module) {
		method->module = module;
		identify_module(offsets, reader, images, method);
	}
}

bool clr_method_identify(const struct clr *clr, struct memory *memory, struct memory *images,
			 uint64_t descriptor, struct clr_method *method)
{
	struct clr_reader reader = { .memory = memory };
	struct descriptor start = { 0 };

	clr_read(&reader, descriptor, &start, sizeof(start));
	if ((start.flags & KIND_MASK) == KIND_DYNAMIC) {
		*method = (struct clr_method){ 0 };
		clr_read_text(&reader,
			      clr_read_word(&reader, descriptor + clr->offsets->dynamic_name),
			      method->text);
	} else {
		identify_defined(clr->offsets, &reader, images, descriptor, start, method);
	}
	if (reader.failed)
		method->module = 0;
	return !reader.failed;
}

uint64_t clr_method_key(const struct clr_method *method)
{
	/* Tools that rewrite assemblies may keep the id, so the place counts too. */
	uint64_t module = method->module_id ? hash_combine(method->module_id, method->image.base)
					    : hash_text(method->text);

	return hash_combine(module, method->row);
}

static bool name_from_metadata(const struct clr_method *method, struct memory *memory,
			       struct buffer *texts)
{
	struct clr_metadata metadata;
	char file[CLR_TEXT_BYTES];

	if (!clr_metadata_open(&metadata, memory, method->image) ||
	    clr_metadata_id(&metadata) != method->module_id ||
	    !clr_metadata_add_method(&metadata, method->row, texts) ||
	    !clr_metadata_file(&metadata, file))
		return false;
	buffer_add_byte(texts, 0);
	buffer_add_text(texts, file);
	return read_module_id(memory, method->image) == method->module_id;
}

bool clr_method_name(const struct clr_method *method, struct memory *memory,
		     struct buffer *texts_out)
{
	if (method->module_id)
		return name_from_metadata(method, memory, texts_out);
	buffer_add_text(texts_out, *method->text ? method->text : "[dynamic method]");
	if (method->row)
		buffer_printf(texts_out, "!0x%08x", METHOD_TOKEN | method->row);
	buffer_add_byte(texts_out, 0);
	return true;
}
