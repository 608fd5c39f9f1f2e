#include "profile/merge_notes.h"

#include <ctype.h>

#include "base/text.h"

#define SEPARATORS " ():"
#define FIGURES "0123456789,."

enum {
	MERGED_NOTES_MAX = 256
};

struct shape {
	uint64_t hash; /* Of the words that are not figures or their units of time. */
	uint64_t first_figure;
};

static bool is_time_unit(const char *word, size_t length)
{
	static const char *const units[] = { "ns", "us", "ms", "s" };

	for (size_t i = 0; i < ARRAY_SIZE(units); i++) {
		if (strlen(units[i]) == length && strncmp(units[i], word, length) == 0)
			return true;
	}
	return false;
}

/* A figure is a word of its own, so that libfoo.so.1 and libfoo.so.2 stay apart. */
static struct shape shape_of(const char *text)
{
	struct shape shape = { 0 };

	for (size_t length, figures = 0; *(text += strspn(text, SEPARATORS)); text += length) {
		length = strcspn(text, SEPARATORS);
		if (!isdigit((uint8_t)*text) || strspn(text, FIGURES) != length) {
			if (!is_time_unit(text, length))
				shape.hash = hash_combine(shape.hash, hash_bytes(text, length));
		} else if (!figures++) {
			for (size_t i = 0; i < length && text[i] != '.'; i++) {
				if (text[i] != ',')
					shape.first_figure =
						10 * shape.first_figure + text[i] - '0';
			}
		}
	}
	return shape;
}

static void count_again(struct merge_note *note, const char *text, size_t profile)
{
	note->count++;
	note->profile = profile;
	note->varies |= strcmp(note->text, text) != 0;
	if (shape_of(text).first_figure > shape_of(note->text).first_figure) {
		free(note->text);
		note->text = xstrdup(text);
	}
}

void merge_notes_add(struct merge_notes *notes, const char *text, size_t profile)
{
	uint64_t key = profile ? shape_of(text).hash : hash_text(text);

	/* Reading a file again gives the warning that an earlier reading left in it. */
	for (size_t i = 0; !profile && i < notes->notes.count; i++) {
		if (strcmp(notes->notes.items[i].text, text) == 0)
			return;
	}

	/* Notes of one profile that look alike are about different things, and each keeps a place.
	 */
	for (size_t number; (number = map_get(&notes->numbers, key)); key = hash_combine(key, 1)) {
		struct merge_note *note = &notes->notes.items[number - 1];

		if (note->profile != profile) {
			count_again(note, text, profile);
			return;
		}
		if (strcmp(note->text, text) == 0)
			return;
	}
	if (notes->notes.count < MERGED_NOTES_MAX) {
		vec_push(&notes->notes, { xstrdup(text), profile != 0, profile, false });
		map_put(&notes->numbers, key, notes->notes.count);
	} else if (notes->notes.count == MERGED_NOTES_MAX) {
		vec_push(&notes->notes, { .text = xstrdup("further comments were left out") });
	}
}

void merge_notes_finish(struct merge_notes *notes, size_t profile_count)
{
	vec_each(note, &notes->notes) {
		if (note->count && (note->count < profile_count || note->varies)) {
			AUTO_FREE char *own = note->text;

			note->text = xasprintf("in %s of %s merged profiles%s: %s",
					       text_count(note->count).text,
					       text_count(profile_count).text,
					       note->varies ? ", with figures such as" : "", own);
		}
		vec_push(&notes->texts, note->text);
	}
}

void merge_notes_deinit(struct merge_notes *notes)
{
	vec_each(note, &notes->notes)
		free(note->text);
	vec_deinit(&notes->notes);
	vec_deinit(&notes->texts);
	map_deinit(&notes->numbers);
}
