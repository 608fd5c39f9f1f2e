#include "unwind/runtimes/python/binary.h"

#include <ctype.h>
#include <stdio.h>

#include "unwind/symbols/elf_file.h"

#define PUBLISHED_COOKIE "xdebugpy"

enum {
	MAX_ZEROED_BYTES = 16 << 20,
	WORD_FREE_THREADED = 2,
	LEVEL_CANDIDATE = 0xc,
	LEVEL_FINAL = 0xf,
};

/* A program that uses a library's variable has the one true copy of it. */
static uint64_t variable(const struct runtime_process *process, const struct region *region,
			 const char *name)
{
	const struct region *program = process->layout->executable;
	uint64_t address = 0;

	if (program && program->module != region->module)
		address = runtime_symbol(program, name);
	return address ?: runtime_symbol(region, name);
}

static void decode_version(uint64_t number, struct python_version *version)
{
	unsigned level = number >> 4 & 0xf;
	char suffix[8] = "";

	version->major = number >> 24 & 0xff;
	version->minor = number >> 16 & 0xff;
	version->is_early = level < LEVEL_CANDIDATE;
	if (level != LEVEL_FINAL)
		snprintf(suffix, sizeof(suffix), "%s%u",
			 level == 0xa	? "a"
			 : level == 0xb ? "b"
					: "rc",
			 (unsigned)number & 0xf);
	snprintf(version->text, sizeof(version->text), "%d.%d.%u%s%s", version->major,
		 version->minor, (unsigned)(number >> 8 & 0xff), suffix,
		 version->is_free_threaded ? "t" : "");
}

/* As in sys.version: "3.8.18 (default, ..." or "3.9.2rc1 | packaged by ...". */
static bool parse_banner(const char *text, struct python_version *version)
{
	size_t length = strspn(text, "0123456789.abrc+");
	char *end;

	if ((text[0] != '2' && text[0] != '3') || text[1] != '.' ||
	    length >= sizeof(version->text) || text[length] != ' ' ||
	    (text[length + 1] != '(' && text[length + 1] != '|'))
		return false;
	version->major = text[0] - '0';
	version->minor = (int)strtol(text + 2, &end, 10);
	if (*end != '.' || !isdigit((unsigned char)end[1]))
		return false;
	snprintf(version->text, sizeof(version->text), "%.*s", (int)length, text);
	version->is_early = strpbrk(version->text, "ab");
	return true;
}

/* The banner is put together at start-up. The file itself holds other numbers that look alike. */
static bool find_banner(struct memory *memory, const struct region *region,
			struct python_version *version)
{
	AUTO(elf_file_close) struct elf_file file = { 0 };
	struct error ignored;

	if (!elf_file_open(&file, region->module->fd, &ignored))
		return false;
	vec_each(segment, &file.segments) {
		if (segment->p_type != PT_LOAD || segment->p_memsz <= segment->p_filesz)
			continue;

		size_t size = MIN(segment->p_memsz - segment->p_filesz, MAX_ZEROED_BYTES);
		AUTO_FREE char *bytes = xcalloc(size + 1, 1);

		size = memory->read(memory, region->bias + segment->p_vaddr + segment->p_filesz,
				    bytes, size);
		for (const char *dot = bytes; (dot = memchr(dot, '.', bytes + size - dot)); dot++) {
			if (dot > bytes && parse_banner(dot - 1, version))
				return true;
		}
	}
	return false;
}

static bool read_published(struct memory *memory, uint64_t runtime, uint64_t *words_out)
{
	return memory_read(memory, runtime, words_out, PUBLISHED_WORDS * sizeof(*words_out)) &&
	       memcmp(words_out, PUBLISHED_COOKIE, sizeof(*words_out)) == 0;
}

bool python_version_read(struct runtime_process *process, const struct region *region,
			 struct python_version *version_out)
{
	struct memory *memory = &process->live.memory;
	uint64_t address = runtime_symbol(region, "Py_Version"), words[PUBLISHED_WORDS];
	uint32_t number;

	*version_out = (struct python_version){ 0 };
	if (!address)
		return find_banner(memory, region, version_out);
	if (!memory_read(memory, address, &number, sizeof(number)))
		return false;
	version_out->is_free_threaded =
		read_published(memory, variable(process, region, "_PyRuntime"), words) &&
		words[WORD_FREE_THREADED] == 1;
	decode_version(number, version_out);
	return true;
}

static enum attach_result refuse(struct runtime_process *process,
				 const struct python_version *version, const char *reason)
{
	notes_add(process->notes, "Python %s has native frames only: %s", version->text, reason);
	return ATTACH_REFUSED;
}

static bool find_variables(const struct runtime_process *process, const struct region *region,
			   struct python_binary *binary)
{
	const struct {
		const char *name;
		uint64_t *address;
	} variables[] = {
		{ "_PyRuntime", &binary->runtime },
		{ "PyCode_Type", &binary->code_type },
		{ "PyFrame_Type", &binary->frame_type },
		{ "PyUnicode_Type", &binary->string_type },
		{ "PyLong_Type", &binary->long_type },
		{ "PyDict_Type", &binary->dict_type },
		{ "PyCoro_Type", &binary->coroutine_type },
		{ "PyGen_Type", &binary->generator_type },
		{ "PyAsyncGen_Type", &binary->async_generator_type },
	};

	for (size_t i = 0; i < ARRAY_SIZE(variables); i++) {
		*variables[i].address = variable(process, region, variables[i].name);
		if (!*variables[i].address)
			return false;
	}
	return true;
}

enum attach_result python_binary_read(struct runtime_process *process, const struct region *region,
				      struct python_binary *binary_out)
{
	struct memory *memory = &process->live.memory;
	struct python_layout *layout = &binary_out->layout;
	struct python_version version;
	uint64_t words[PUBLISHED_WORDS], interpreter;
	char name[sizeof("code")];

	if (!python_version_read(process, region, &version))
		return ATTACH_LATER;

	const struct python_layout *row =
		python_layout_find(version.minor, version.is_free_threaded);

	if (version.major != 3 || !row || version.is_early)
		return refuse(process, &version, "sampler knows the releases of 3.7 to 3.14");
	if (region->module->arch->word_bytes != sizeof(uint64_t))
		return refuse(process, &version, "it is a 32-bit build");
	if (!find_variables(process, region, binary_out))
		return refuse(process, &version, "this build does not export its variables");
	*layout = *row;
	if (row->published && !read_published(memory, binary_out->runtime, words))
		return ATTACH_LATER;
	if (row->published && !python_layout_complete(layout, words))
		return refuse(process, &version, "this build has an unusual memory layout");
	/* Once there is an interpreter, the dynamic linker has done its work too. */
	if (!memory_read_u64(memory, binary_out->runtime + layout->runtime_interpreters,
			     &interpreter) ||
	    !interpreter)
		return ATTACH_LATER;
	if (!memory_read_u64(memory, binary_out->code_type + layout->header_bytes + TYPE_NAME,
			     words))
		return ATTACH_LATER;
	if (!memory_read(memory, words[0], name, sizeof(name)) ||
	    memcmp(name, "code", sizeof(name)) != 0)
		return refuse(process, &version, "this build has an unusual memory layout");
	return ATTACH_DONE;
}
