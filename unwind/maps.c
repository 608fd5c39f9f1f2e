#include "unwind/maps.h"

#include <ctype.h>
#include <sys/sysmacros.h>

#include "base/text.h"

/* Reads a number and steps over the character that must follow it. */
static bool take_number(char **next, int base, char separator, uint64_t *value_out)
{
	if (!isxdigit((unsigned char)**next))
		return false;
	*value_out = strtoull(*next, next, base);
	if (**next != separator)
		return separator == ' ' && !**next;
	++*next;
	return true;
}

/* The kernel escapes a newline and nothing else. */
static const char *clean_path(char *path)
{
	static const char deleted[] = " (deleted)", newline[] = "\\012";
	char *end = path;

	if (text_ends_with(path, deleted))
		path[strlen(path) - strlen(deleted)] = '\0';
	for (const char *next = path; *next; next++) {
		bool escaped = *next == '\\' && text_starts_with(next, newline);

		*end++ = escaped ? '\n' : *next;
		next += escaped ? strlen(newline) - 1 : 0;
	}
	*end = '\0';
	return path;
}

static bool parse_line(char *next, struct maps_entry *entry)
{
	uint64_t major, minor;

	if (!take_number(&next, 16, '-', &entry->start) ||
	    !take_number(&next, 16, ' ', &entry->limit) || strnlen(next, 5) < 5)
		return false;
	entry->readable = next[0] == 'r';
	entry->writable = next[1] == 'w';
	entry->executable = next[2] == 'x';
	next += 5;
	if (!take_number(&next, 16, ' ', &entry->file_offset) ||
	    !take_number(&next, 16, ':', &major) || !take_number(&next, 16, ' ', &minor) ||
	    !take_number(&next, 10, ' ', &entry->inode))
		return false;
	entry->device = makedev(major, minor);
	entry->path = clean_path(next + strspn(next, " "));
	return entry->start < entry->limit;
}

void maps_parse(char *text, maps_list *maps)
{
	for (char *line; (line = strsep(&text, "\n"));) {
		struct maps_entry entry;

		if (!parse_line(line, &entry))
			continue;
		/* The file is read in pieces while mappings change, so a later line is newer. */
		while (maps->count && vec_last(maps).limit > entry.start)
			maps->count--;
		vec_push(maps, entry);
	}
}

size_t maps_search(const maps_list *maps, uint64_t address)
{
	size_t low = 0, high = maps->count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (maps->items[middle].limit <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}
