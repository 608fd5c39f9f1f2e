#include "unwind/symbols/dwarf_names.h"

#include <dwarf.h>
#include <string.h>

#include "base/text.h"

enum {
	REFERENCES_MAX = 16,
	NESTING_MAX = 32,
};

/* The entry that says in which scope a function or a class was declared. */
static Dwarf_Die declaration_of(Dwarf_Die die)
{
	Dwarf_Attribute reference;
	Dwarf_Die next;

	for (int i = 0; i < REFERENCES_MAX; i++) {
		if ((!dwarf_attr(&die, DW_AT_abstract_origin, &reference) &&
		     !dwarf_attr(&die, DW_AT_specification, &reference)) ||
		    !dwarf_formref_die(&reference, &next))
			break;
		die = next;
	}
	return die;
}

static const char *linkage_name(Dwarf_Die *die)
{
	Dwarf_Attribute attribute;

	return dwarf_formstring(
		dwarf_attr_integrate(die, DW_AT_linkage_name, &attribute)
			?: dwarf_attr_integrate(die, DW_AT_MIPS_linkage_name, &attribute));
}

static bool language_has_scopes(Dwarf_Die *unit)
{
	int language = dwarf_srclang(unit);

	return language != DW_LANG_C89 && language != DW_LANG_C && language != DW_LANG_C99 &&
	       language != DW_LANG_C11 && language != DW_LANG_Go &&
	       language != DW_LANG_Mips_Assembler;
}

/* Entries do not point at their parents, so this descends from the unit. False at the top level. */
static bool find_scope(Dwarf_Die *die, struct effort *effort, Dwarf_Die *scope_out)
{
	Dwarf_Die parent, child, next;
	bool nested = false;

	if (!dwarf_diecu(die, &parent, NULL, NULL) || !language_has_scopes(&parent))
		return false;
	for (int depth = 0; depth < NESTING_MAX && !dwarf_child(&parent, &child); depth++) {
		while (child.addr < die->addr && effort_step(effort) &&
		       !dwarf_siblingof(&child, &next) && next.addr <= die->addr)
			child = next;
		if (child.addr >= die->addr)
			return nested && child.addr == die->addr;
		parent = child;
		if (dwarf_tag(&parent) != DW_TAG_lexical_block) {
			*scope_out = parent;
			nested = true;
		}
	}
	return false;
}

/* These are as the demangler writes them, but DWARF does not number lambdas. */
static const char *placeholder_for(Dwarf_Die *scope, const char *member)
{
	if (dwarf_tag(scope) == DW_TAG_namespace)
		return "(anonymous namespace)";
	return text_starts_with(member, "operator()") ? "{lambda}" : "{unnamed type}";
}

static void add_qualified(struct dwarf_names *names, Dwarf_Die *die, const char *own_name,
			  int depth, struct effort *effort, struct buffer *text)
{
	Dwarf_Die declaration = declaration_of(*die), scope;

	if (depth < NESTING_MAX && find_scope(&declaration, effort, &scope)) {
		const char *mangled =
			dwarf_tag(&scope) == DW_TAG_subprogram ? linkage_name(&scope) : NULL;

		if (!mangled || !demangle(&names->demangler, mangled, text))
			add_qualified(names, &scope,
				      dwarf_diename(&scope) ?: placeholder_for(&scope, own_name),
				      depth + 1, effort, text);
		buffer_add_text(text, "::");
	}
	buffer_add(text, own_name, strnlen(own_name, NAME_MAX_BYTES));
}

static struct function_name work_out(struct dwarf_names *names, Dwarf_Die *function,
				     struct effort *effort)
{
	AUTO(buffer_deinit) struct buffer text = { 0 };
	struct function_name name = { .mangled = linkage_name(function) };
	const char *own_name = dwarf_diename(function);

	if (!name.mangled || !demangle(&names->demangler, name.mangled, &text)) {
		name.mangled = NULL;
		if (own_name)
			add_qualified(names, function, own_name, 0, effort, &text);
	}
	if (text.size)
		name.name = arena_copy(&names->arena, text.bytes, MIN(text.size, NAME_MAX_BYTES));
	return name;
}

struct function_name dwarf_names_get(struct dwarf_names *names, Dwarf_Die *function,
				     struct effort *effort)
{
	uintptr_t key = (uintptr_t)declaration_of(*function).addr;
	const struct function_name *known = map_get_pointer(&names->by_declaration, key);

	if (known)
		return *known;

	struct function_name name = work_out(names, function, effort);

	map_put_pointer(&names->by_declaration, key,
			arena_copy(&names->arena, &name, sizeof(name)));
	return name;
}

size_t dwarf_names_size_bytes(const struct dwarf_names *names)
{
	return names->arena.size_bytes + names->by_declaration.capacity * sizeof(struct map_slot);
}

void dwarf_names_deinit(struct dwarf_names *names)
{
	map_deinit(&names->by_declaration);
	arena_deinit(&names->arena);
}
