#include "unwind/runtimes/go/globals.h"

#include "unwind/runtimes/go/table.h"

#define LOWEST_POINTER 0x10000
#define POINTER_LIMIT (UINT64_C(1) << 52)

enum {
	WINDOW_WORDS = 8192,
	PATTERN_WORDS = 6,
	MAX_SEARCHED_BYTES = 256 << 20,
	MAX_FOLLOWED = 1 << 18,
	MAX_STRING_BYTES = 64,
	MAX_NAMES_OFFSET = 256,

	MODULE_TEXT = 176,
	MODULE_DATA = 208, /* Each is followed by its end. */
	MODULE_BSS = 224,
	MODULE_READ_BYTES = 328,

	M_LINK_FIRST = 296,
	M_LINK_LIMIT = 400,
};

struct search {
	const struct go_layout *layout;
	struct memory *memory;
	struct go_globals *globals;
	uint8_t module[MODULE_READ_BYTES];
	size_t followed;
};

/* Sees PATTERN_WORDS words from `address` on. Returns true to end the search. */
typedef bool matcher(struct search *search, uint64_t address, const uint64_t *words);

static bool scan(struct search *search, uint64_t start, uint64_t limit, matcher *match)
{
	size_t window_bytes = (WINDOW_WORDS + PATTERN_WORDS) * sizeof(uint64_t);
	AUTO_FREE uint64_t *words = xmalloc(window_bytes);

	start = roundup(start, sizeof(*words));
	limit = MIN(limit, start + MAX_SEARCHED_BYTES);
	for (; start < limit; start += WINDOW_WORDS * sizeof(*words)) {
		size_t got = search->memory->read(search->memory, start, words, window_bytes);
		size_t count = MIN(MIN(got, limit - start) / sizeof(*words), WINDOW_WORDS);

		memset((char *)words + got, 0, window_bytes - got);
		for (size_t i = 0; i < count; i++) {
			if (match(search, start + i * sizeof(*words), words + i))
				return true;
		}
	}
	return false;
}

static bool is_pointer(uint64_t word)
{
	return word >= LOWEST_POINTER && word < POINTER_LIMIT && word % sizeof(word) == 0;
}

/* 0 if there is nothing to read. */
static uint64_t follow(struct search *search, uint64_t pointer, size_t offset)
{
	uint64_t word;

	if (!is_pointer(pointer) || search->followed++ > MAX_FOLLOWED)
		return 0;
	return memory_read_u64(search->memory, pointer + offset, &word) ? word : 0;
}

/* moduledata begins with the table's address, and a slice of the names just behind its header. */
static bool match_module(struct search *search, uint64_t address, const uint64_t *words)
{
	struct go_globals *globals = search->globals;
	struct go_table table;

	if (!is_pointer(words[0]) || words[1] - words[0] - 1 >= MAX_NAMES_OFFSET || !words[2] ||
	    words[2] != words[3] ||
	    !memory_read(search->memory, address, search->module, sizeof(search->module)))
		return false;
	globals->table = words[0];
	globals->text = go_word(search->module, MODULE_TEXT);
	globals->funcdata = go_word(search->module, search->layout->module_funcdata);
	return go_table_open(search->memory, globals->table, globals->text, 0, &table) &&
	       table.names == words[1];
}

static bool is_m(struct search *search, uint64_t m)
{
	return m && follow(search, follow(search, m, M_G0), G_M) == m;
}

/* Every m but the first links to an older one, and no earlier field in this range is an m. */
static uint16_t find_link(struct search *search, uint64_t m)
{
	for (size_t offset = M_LINK_FIRST; offset < M_LINK_LIMIT; offset += sizeof(m)) {
		if (is_m(search, follow(search, m, offset)))
			return offset;
	}
	return 0;
}

static bool match_roots(struct search *search, uint64_t address, const uint64_t *words)
{
	struct go_globals *globals = search->globals;
	uint64_t first = follow(search, words[0], 0);

	if (!is_pointer(first))
		return false;
	if (!globals->all_gs && words[1] && words[1] <= words[2] && words[2] <= UINT32_MAX &&
	    follow(search, first, G_SELF) == first && follow(search, first, search->layout->g_id))
		globals->all_gs = address;
	if (globals->m_list_count < GO_MAX_M_LISTS && follow(search, first, G_M) == words[0]) {
		uint16_t link = find_link(search, words[0]);

		globals->m_lists[globals->m_list_count++] = address;
		if (link && (!globals->m_link || link < globals->m_link))
			globals->m_link = link;
	}
	return false;
}

bool go_string_read(struct memory *memory, uint64_t address, struct buffer *text_out)
{
	uint64_t string[2];

	if (!memory_read(memory, address, string, sizeof(string)) || !string[1] ||
	    string[1] > MAX_STRING_BYTES ||
	    !memory_read(memory, string[0], buffer_reserve(text_out, string[1]), string[1]))
		return false;
	text_out->size += string[1];
	return true;
}

/* The numbers of the reasons change, but the first three have not. */
static bool match_wait_reasons(struct search *search, uint64_t address, const uint64_t *words)
{
	if (words[1] || words[3] != strlen("GC assist marking") || words[5] != strlen("IO wait"))
		return false;

	AUTO(buffer_deinit) struct buffer text = { 0 };

	if (go_string_read(search->memory, address + 4 * sizeof(*words), &text) &&
	    strcmp(buffer_text(&text), "IO wait") == 0)
		search->globals->wait_reasons = address;
	return search->globals->wait_reasons;
}

static void scan_section(struct search *search, size_t field, matcher *match)
{
	scan(search, go_word(search->module, field), go_word(search->module, field + 8), match);
}

/* The data comes last, and until the loader has relocated it nothing in it matches. */
static bool find_module(struct search *search, const struct region *region)
{
	for (size_t i = region->module->segments.count; i--;) {
		const struct segment *segment = &region->module->segments.items[i];
		uint64_t start = region->bias + segment->elf_address;

		if (segment->executable)
			break;
		if (scan(search, start, start + segment->size, match_module))
			return true;
	}
	return false;
}

bool go_globals_find(const struct region *region, const struct go_layout *layout,
		     struct memory *memory, struct go_globals *globals_out)
{
	struct search search = { .layout = layout, .memory = memory, .globals = globals_out };

	*globals_out = (struct go_globals){ 0 };
	if (!find_module(&search, region))
		return false;
	scan_section(&search, MODULE_BSS, match_roots);
	if (!globals_out->all_gs || !globals_out->m_link)
		return false;
	scan_section(&search, MODULE_DATA, match_wait_reasons);
	return true;
}
