#include "unwind/code/reader.h"

enum {
	LONGEST_CALL_BYTES = 7 /* Prefixes aside. */
};

static bool decode(const struct arch *arch, const uint8_t *bytes, size_t size, uint64_t address,
		   struct instruction *out)
{
	if (arch == &arch_aarch64)
		return aarch64_decode(bytes, size, address, out);
	return x86_decode(bytes, size, address, arch == &arch_x86_64, out);
}

bool code_read(struct code_reader *reader, uint64_t elf_address, struct instruction *out)
{
	uint64_t offset = elf_address - reader->start;

	if (offset >= reader->size || reader->size - offset < INSTRUCTION_MAX_BYTES) {
		reader->start = elf_address;
		reader->size = module_read(reader->module, elf_address, reader->window,
					   sizeof(reader->window));
		offset = 0;
	}
	return decode(reader->module->arch, reader->window + offset, reader->size - offset,
		      elf_address, out);
}

static bool is_code(const struct module *module, uint64_t elf_address)
{
	vec_each(segment, &module->segments) {
		if (segment->executable && elf_address - segment->elf_address < segment->size)
			return true;
	}
	return false;
}

bool code_read_call_before(const struct module *module, uint64_t elf_address,
			   struct instruction *out)
{
	/* x86 cannot be read backwards, so try each length, those that say the most first. */
	static const uint8_t lengths[] = { 5, 6, 2, 3, 4, LONGEST_CALL_BYTES };
	uint8_t bytes[LONGEST_CALL_BYTES] = { 0 };

	/* The segment may start with the call. */
	for (size_t size = sizeof(bytes); size; size--) {
		if (module_read(module, elf_address - size, bytes + sizeof(bytes) - size, size) ==
		    size)
			break;
	}
	for (size_t i = 0; i < sizeof(lengths); i++) {
		size_t length = lengths[i];

		if (decode(module->arch, bytes + sizeof(bytes) - length, length,
			   elf_address - length, out) &&
		    out->flow == FLOW_CALL && out->size == length &&
		    (!out->target || is_code(module, out->target)))
			return true;
	}
	return false;
}
