#include "output/upload/shelf.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "output/destination.h"
#include "output/upload/protocol.h"

/* Only files so named are ever deleted. The start time comes next, so names sort by age. */
#define NAME_PREFIX "undelivered-"

bool shelf_check(const char *folder, struct error *err)
{
	AUTO_FREE char *inside = xasprintf("%s/.", folder), *copy = xstrdup(folder);

	if (access(inside, W_OK | X_OK) == 0 ||
	    (errno == ENOENT && access(dirname(copy), W_OK | X_OK) == 0))
		return true;
	error_errno(err, "cannot keep undelivered profiles in %s", folder);
	return error_advise(err, "Name another folder with --undelivered");
}

static int is_shelved(const struct dirent *entry)
{
	return text_starts_with(entry->d_name, NAME_PREFIX);
}

static int64_t evict_oldest(int directory, const char *newest)
{
	struct dirent **entries = NULL;
	int count = scandirat(directory, ".", &entries, is_shelved, alphasort);
	int64_t evicted = 0, total_bytes = 0;

	for (int i = count - 1; i >= 0; i--) {
		const char *name = entries[i]->d_name;
		struct stat file;

		if (fstatat(directory, name, &file, AT_SYMLINK_NOFOLLOW) == 0)
			total_bytes += file.st_size;
		if ((total_bytes > SHELF_MOST_BYTES || count - i > SHELF_MOST_FILES) &&
		    strcmp(name, newest) != 0)
			evicted += unlinkat(directory, name, 0) == 0;
		free(entries[i]);
	}
	free(entries);
	return evicted;
}

static char *path_for(const char *folder, const char *kind, const struct piece *piece)
{
	struct buffer path = { 0 };

	buffer_printf(&path, "%s/" NAME_PREFIX "%019" PRId64 "-%s-", folder, piece->start_unix_ns,
		      kind);
	protocol_add_name(&path, tags_find(&piece->tags, TAG_SERVICE, strlen(TAG_SERVICE)));
	buffer_add_byte(&path, '-');
	protocol_add_name(&path, piece->first_type);
	buffer_add_text(&path, ".pb.gz");
	return buffer_take(&path);
}

static bool write_piece(const struct destination *destination, const struct piece *piece,
			struct error *err)
{
	struct draft draft;
	bool saved = draft_create(destination, &draft, err) &&
		     (file_write_all(draft.fd, piece->pprof.bytes, piece->pprof.size) ||
		      error_errno(err, "writing")) &&
		     draft_publish(destination, &draft, err);

	draft_deinit(destination, &draft);
	return saved;
}

char *shelf_save(const char *folder, const char *kind, const struct piece *piece, int64_t *evicted,
		 struct error *err)
{
	AUTO_FREE char *path = path_for(folder, kind, piece);
	AUTO(destination_deinit) struct destination destination;

	destination_make_folder(folder);
	if (!destination_open(path, &destination, err) || !write_piece(&destination, piece, err)) {
		error_wrap(err, "cannot save %s", path);
		return NULL;
	}
	*evicted += evict_oldest(destination.directory, destination.name);
	return TAKE(path);
}
