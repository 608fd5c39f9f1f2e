#include "unwind/symbols/symbolizer.h"

#include <inttypes.h>
#include <limits.h>

#include "base/file.h"
#include "unwind/symbols/debug_info.h"
#include "unwind/symbols/mini_debug.h"
#include "unwind/symbols/stubs.h"

struct symbolizer {
	struct notes *notes;
	char *path;
	struct build_id build_id;
	segment_list segments;
	bool is_go; /* Its symbols have dots of their own, so "pkg.cold" is no part of "pkg". */
	bool awaits_download;

	struct symbol_table symbols;
	struct demangler demangler;

	struct debug_info *debug; /* May be NULL. */
	uint64_t debug_shift;	  /* elf_pc - the address in `debug`. */
	bool debug_damage_noted;
	source_frame_list frames; /* Scratch. */
};

static void load_symbols_of(struct symbolizer *symbolizer, const struct elf_file *module,
			    struct elf_file *file)
{
	symbol_table_load(&symbolizer->symbols, file, SHT_SYMTAB,
			  elf_file_shift_from(module, file));
}

/* `separate` may be closed. */
static void load_symbols(struct symbolizer *symbolizer, struct elf_file *module,
			 struct elf_file *separate)
{
	AUTO(elf_file_close) struct elf_file mini = { 0 };
	struct symbol_table *table = &symbolizer->symbols;

	symbol_table_load(table, module, SHT_DYNSYM, 0);
	if (separate->elf)
		load_symbols_of(symbolizer, module, separate);
	if (!table->has_locals)
		load_symbols_of(symbolizer, module, module);
	if (!table->has_locals && mini_debug_open(module, &mini))
		load_symbols_of(symbolizer, module, &mini);
	symbol_table_sort(table);
	stubs_add_plt(table, module);
	if (!strcmp(symbolizer->path, "[vdso]"))
		stubs_add_vdso_bodies(table, module);
	if (module->damaged || separate->damaged || mini.damaged)
		notes_add(symbolizer->notes,
			  "%s%s is damaged or past sampler's limits, so names may be missing",
			  separate->damaged ? "the debug file of " : "", symbolizer->path);
}

static void load_shared_dwarf(struct debug_query *query, struct elf_file *file, size_t limit_bytes,
			      struct dwarf_file *shared_out)
{
	AUTO(elf_file_close) struct elf_file found = { 0 };
	struct error err = { .text = "it was not found" };

	if (!elf_file_section(file, ".gnu_debugaltlink"))
		return;
	if (!debug_search_shared(query, file, &found) ||
	    !dwarf_file_open(shared_out, &found, limit_bytes, &err) ||
	    !dwarf_file_load(shared_out, &err))
		notes_add(query->search->notes,
			  "inlined functions of %s may be missing, as its debug data needs a file "
			  "shared by dwz: %s",
			  query->path, err.text);
}

static void load_symbols_and_dwarf(struct symbolizer *symbolizer, struct debug_query *query,
				   struct elf_file *module, struct elf_file *separate,
				   size_t limit_bytes)
{
	struct elf_file *file = separate->elf ? separate : module;
	struct dwarf_file main = { 0 }, shared = { 0 };
	struct error err;
	bool opened = dwarf_file_open(&main, file, limit_bytes, &err);

	load_symbols(symbolizer, module, separate);
	if (!opened || !dwarf_file_load(&main, &err)) {
		notes_add(
			symbolizer->notes,
			"no lines or inlined functions for %s, as its debug data cannot be read: %s",
			symbolizer->path, err.text);
		return;
	}
	load_shared_dwarf(query, file, limit_bytes - MIN(main.size_bytes, limit_bytes), &shared);
	symbolizer->debug_shift = elf_file_shift_from(module, file);
	symbolizer->debug = debug_info_create(&main, &shared);
}

static void load(struct symbolizer *symbolizer, const struct debug_search *search,
		 const struct symbolizer_source *source, struct elf_file *module)
{
	AUTO(elf_file_close) struct elf_file separate = { 0 };
	struct debug_query query = { search, source->root_fd, source->path, false };
	bool has_dwarf = elf_file_has_dwarf(module);
	size_t in_use = MIN(source->memory_in_use, SYMBOLIZER_DEBUG_MAX_BYTES);

	if (!has_dwarf)
		debug_search_separate(&query, module, &separate);
	if (!search->no_lines && (has_dwarf || elf_file_has_dwarf(&separate)))
		load_symbols_and_dwarf(symbolizer, &query, module, &separate,
				       SYMBOLIZER_DEBUG_MAX_BYTES - in_use);
	else
		load_symbols(symbolizer, module, &separate);
	symbolizer->awaits_download = query.downloading;
}

struct symbolizer *symbolizer_open(const struct debug_search *search,
				   const struct symbolizer_source *source, struct error *err)
{
	AUTO(elf_file_close) struct elf_file module = { 0 };

	if (!elf_file_open(&module, source->fd, err)) {
		error_wrap(err, "reading the symbols of %s", source->path);
		return NULL;
	}

	struct symbolizer *symbolizer = xcalloc(1, sizeof(*symbolizer));

	symbolizer->notes = search->notes;
	symbolizer->path = xstrdup(source->path);
	symbolizer->build_id = module.build_id;
	symbolizer->is_go = elf_file_section(&module, ".go.buildinfo");
	vec_each(segment, &module.segments) {
		if (segment->p_type == PT_LOAD && segment->p_flags & PF_X)
			vec_push(&symbolizer->segments, *segment);
	}
	load(symbolizer, search, source, &module);
	return symbolizer;
}

void symbolizer_destroy(struct symbolizer *symbolizer)
{
	if (!symbolizer)
		return;
	debug_info_destroy(symbolizer->debug);
	symbol_table_deinit(&symbolizer->symbols);
	vec_deinit(&symbolizer->frames);
	vec_deinit(&symbolizer->segments);
	free(symbolizer->path);
	free(symbolizer);
}

static void find_frames(struct symbolizer *symbolizer, uint64_t elf_pc)
{
	symbolizer->frames.count = 0;
	if (!symbolizer->debug)
		return;
	debug_info_find(symbolizer->debug, elf_pc - symbolizer->debug_shift, &symbolizer->frames);
	if (!symbolizer->debug_damage_noted && debug_info_is_damaged(symbolizer->debug)) {
		symbolizer->debug_damage_noted = true;
		notes_add(symbolizer->notes,
			  "the debug data of %s is damaged or past sampler's limits, so lines and "
			  "inlined functions may be missing",
			  symbolizer->path);
	}
}

/* The result points into the two buffers. */
static struct function_name name_of_symbol(struct symbolizer *symbolizer,
					   const struct symbol *symbol, struct buffer *stem,
					   struct buffer *name)
{
	size_t length = strnlen(symbol->name, NAME_MAX_BYTES);
	const char *version = memchr(symbol->name + 1, '@', length - 1);

	if (!symbolizer->is_go)
		length = symbol_stem_length(symbol->name,
					    version ? (size_t)(version - symbol->name) : length);
	buffer_add(stem, symbol->name, length);

	bool mangled = demangle(&symbolizer->demangler, buffer_text(stem), name);

	if (!mangled)
		buffer_add(name, stem->bytes, stem->size);
	if (symbol->is_stub)
		buffer_add_text(name, "@plt");
	return (struct function_name){ buffer_text(name), mangled ? stem->bytes : NULL };
}

static struct line line_of(const struct source_frame *frame, struct catalog *catalog)
{
	AUTO(buffer_deinit) struct buffer file = { 0 };

	if (frame->directory)
		buffer_printf(&file, "%.*s/", PATH_MAX, frame->directory);
	if (frame->file)
		buffer_add(&file, frame->file, strnlen(frame->file, PATH_MAX));

	struct function function = { .name = frame->function.name,
				     .system_name = frame->function.mangled,
				     .file = buffer_text(&file),
				     .start_line = frame->start_line };

	return (struct line){ catalog_function(catalog, &function), MAX(frame->line, 0) };
}

const struct function *function_at_offset(struct catalog *catalog, const char *path,
					  uint64_t offset)
{
	AUTO_FREE char *name = xasprintf("%s+0x%" PRIx64, path_basename(path), offset);

	return catalog_function(catalog, &(struct function){ .name = name });
}

bool symbolizer_name(struct symbolizer *symbolizer, uint64_t elf_pc, struct module *cfi,
		     struct catalog *catalog, line_list *lines)
{
	AUTO(buffer_deinit) struct buffer stem = { 0 };
	AUTO(buffer_deinit) struct buffer name = { 0 };
	const struct symbol *symbol = symbol_table_find(&symbolizer->symbols, elf_pc);
	uint64_t start = 0;

	find_frames(symbolizer, elf_pc);
	if (!symbolizer->frames.count)
		vec_push(&symbolizer->frames, (struct source_frame){ 0 });

	/* A symbol comes before DWARF, which knows only a function's internal name. */
	struct function_name *real = &vec_last(&symbolizer->frames).function;

	if (!symbol && !real->name) {
		if (!cfi || !module_function_start(cfi, elf_pc, &start))
			start = 0;
		symbol = symbol_table_find_label(&symbolizer->symbols, elf_pc, start);
	}
	if (symbol)
		*real = name_of_symbol(symbolizer, symbol, &stem, &name);

	bool named = real->name;

	if (!named)
		real->name = function_at_offset(catalog, symbolizer->path, start ?: elf_pc)->name;
	lines->count = 0;
	vec_each(frame, &symbolizer->frames)
		vec_push(lines, line_of(frame, catalog));
	return named;
}

bool symbolizer_elf_pc(const struct symbolizer *symbolizer, uint64_t file_offset,
		       uint64_t *elf_pc_out)
{
	vec_each(segment, &symbolizer->segments) {
		if (file_offset - segment->p_offset < segment->p_filesz) {
			*elf_pc_out = file_offset - segment->p_offset + segment->p_vaddr;
			return true;
		}
	}
	return false;
}

const char *symbolizer_build_id(const struct symbolizer *symbolizer)
{
	return symbolizer->build_id.hex;
}

bool symbolizer_is_stripped(const struct symbolizer *symbolizer)
{
	return !symbolizer->symbols.has_locals;
}

bool symbolizer_awaits_download(const struct symbolizer *symbolizer)
{
	return symbolizer->awaits_download;
}

size_t symbolizer_size_bytes(const struct symbolizer *symbolizer)
{
	return sizeof(*symbolizer) + symbol_table_size_bytes(&symbolizer->symbols) +
	       (symbolizer->debug ? debug_info_size_bytes(symbolizer->debug) : 0);
}
