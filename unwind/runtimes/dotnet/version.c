#include "unwind/runtimes/dotnet/version.h"

#define MARK "@(#)Version "

enum {
	MAX_DATA_BYTES = 4 << 20,
	BUILD_YEARS = 100,
};

/*
 * .NET 10 publishes its offsets in DotNetRuntimeContractDescriptor. Those of the same fields in 8
 * and 9 come from running processes, and the live tests depend on each of them.
 */
static const struct clr_offsets known[] = {
	{ 8, 264, 272, 1152, 120, 448, 24 },
	{ 9, 264, 280, 984, 120, 448, 32 },
	{ 10, 192, 216, 704, 128, 376, 32 },
};

/* The file version is such as 8.0.1525.16413: the patch number and then the year of the build. */
static bool parse(const char *text, struct clr_version *version_out)
{
	unsigned numbers[3];

	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++) {
		char *end;

		numbers[i] = strtoul(text, &end, 10);
		if (end == text || *end != '.')
			return false;
		text = end + 1;
	}
	*version_out = (struct clr_version){ numbers[0], numbers[1], numbers[2] / BUILD_YEARS };
	return true;
}

static bool search(const struct module *module, const struct segment *segment,
		   struct clr_version *version_out)
{
	size_t size = MIN(segment->size, MAX_DATA_BYTES);
	AUTO_FREE char *data = xmalloc(size + 1);

	size = module_read(module, segment->elf_address, data, size);
	data[size] = '\0';

	const char *mark = memmem(data, size, MARK, strlen(MARK));

	return mark && parse(mark + strlen(MARK), version_out);
}

bool clr_version_read(const struct module *module, struct clr_version *version_out)
{
	/* It is in the data, which follows the code. */
	for (size_t i = module->segments.count; i-- && !module->segments.items[i].executable;) {
		if (search(module, &module->segments.items[i], version_out))
			return true;
	}
	return false;
}

const struct clr_offsets *clr_offsets_for(struct clr_version version)
{
	for (size_t i = 0; i < ARRAY_SIZE(known); i++) {
		if (known[i].major == version.major && !version.minor)
			return &known[i];
	}
	return NULL;
}
