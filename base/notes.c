#include "base/notes.h"

#include <pthread.h>

#include "base/intern.h"

struct notes {
	pthread_mutex_t lock;
	struct intern texts;
};

struct notes *notes_create(void)
{
	struct notes *notes = xcalloc(1, sizeof(*notes));

	pthread_mutex_init(&notes->lock, NULL);
	return notes;
}

void notes_destroy(struct notes *notes)
{
	if (!notes)
		return;
	intern_deinit(&notes->texts);
	pthread_mutex_destroy(&notes->lock);
	free(notes);
}

void notes_add(struct notes *notes, const char *format, ...)
{
	va_list args;

	if (!notes)
		return;
	va_start(args, format);
	AUTO_FREE char *text = xvasprintf(format, args);
	va_end(args);

	pthread_mutex_lock(&notes->lock);
	intern_text(&notes->texts, notes->texts.entries.count < NOTES_MAX - 1
					   ? text
					   : "further notes were left out");
	pthread_mutex_unlock(&notes->lock);
}

const char *notes_get(struct notes *notes, size_t number)
{
	const char *text = NULL;

	pthread_mutex_lock(&notes->lock);
	if (number < notes->texts.entries.count)
		text = notes->texts.entries.items[number].bytes;
	pthread_mutex_unlock(&notes->lock);
	return text;
}
