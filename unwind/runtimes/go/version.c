#include "unwind/runtimes/go/version.h"

#include <stdio.h>

#include "base/cursor.h"
#include "unwind/symbols/elf_file.h"

#define INFO_MAGIC "\xff Go buildinf:"

enum {
	NEWEST_MINOR = 26,
	INFO_FLAGS = 15,
	INFO_HAS_TEXT = 2, /* Since 1.18. */
	INFO_TEXT = 32,
	SEARCHED_BYTES = 64 << 10,
};

/* From each release's runtime2.go, symtab.go and assembly, in the order of struct go_layout. */
static const struct go_layout layouts[] = {
	{ 18, 96, 112, 120, 144, 152, 176, 312, 72, 80, 192, 304, 21, 48, 112 },
	{ 19, 96, 112, 120, 144, 152, 176, 312, 72, 80, 192, 304, 21, 48, 176 },
	{ 20, 96, 112, 120, 144, 152, 176, 312, 72, 80, 192, 320, 21, 48, 176 },
	{ 21, 96, 112, 120, 144, 152, 176, 296, 72, 80, 192, 320, 21, 48, 176 },
	{ 22, 96, 112, 120, 144, 152, 176, 296, 72, 80, 192, 320, 22, 8, 176 },
	{ 23, 96, 112, 120, 152, 160, 184, 304, 72, 80, 192, 320, 22, 8, 176 },
	{ 25, 88, 104, 112, 144, 152, 176, 296, 64, 72, 184, 320, 23, 8, 176 },
	{ 26, 88, 104, 112, 144, 152, 176, 304, 64, 72, 184, 320, 23, 8, 176 },
};

const struct go_layout *go_layout_for(unsigned minor)
{
	for (size_t i = ARRAY_SIZE(layouts); minor <= NEWEST_MINOR && i--;) {
		if (layouts[i].minor <= minor)
			return &layouts[i];
	}
	return NULL;
}

/* In a file without sections, the information is near the start of the data. */
static uint64_t locate_info(const struct module *module)
{
	AUTO(elf_file_close) struct elf_file file = { 0 };
	struct error ignored;

	if (!elf_file_open(&file, module->fd, &ignored) || file.sections.count <= 1)
		return vec_last(&module->segments).elf_address;

	const struct elf_section *section = elf_file_section(&file, ".go.buildinfo");

	return section ? section->header.sh_addr : 0;
}

/* The text is such as "go1.22.3", "go1.24.1 X:boringcrypto" or "devel go1.23-abcdef". */
static void parse_info(struct cursor info, struct go_version *version_out)
{
	const uint8_t *header = cursor_take(&info, INFO_TEXT);
	uint64_t length = cursor_uleb(&info);
	const uint8_t *bytes = cursor_take(&info, length);

	if (info.failed || !(header[INFO_FLAGS] & INFO_HAS_TEXT))
		return;

	AUTO_FREE char *text = xstrndup((const char *)bytes, length);
	const char *start = strstr(text, "go1.");

	if (!start)
		return;
	start += strlen("go");
	snprintf(version_out->text, sizeof(version_out->text), "%.*s", (int)strcspn(start, " -"),
		 start);
	version_out->minor = MIN(strtoul(start + strlen("1."), NULL, 10), UINT16_MAX);
}

bool go_version_read(const struct module *module, struct go_version *version_out)
{
	uint64_t address = locate_info(module);

	*version_out = (struct go_version){ 0 };
	if (!address)
		return false;

	AUTO_FREE char *bytes = xmalloc(SEARCHED_BYTES);
	size_t size = module_read(module, address, bytes, SEARCHED_BYTES);
	const char *info = memmem(bytes, size, INFO_MAGIC, strlen(INFO_MAGIC));

	if (info)
		parse_info(cursor_over(info, bytes + size - info), version_out);
	return info;
}
