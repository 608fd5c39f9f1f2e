#include "output/readers/source.h"

#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

#define ZLIB_CONST
#include <zlib.h>

#include "base/text.h"

enum {
	STEP_BYTES = 256 * 1024,
	GZIP_ONLY = 16 + MAX_WBITS,
};

static struct source *source_create(bool (*fill)(struct source *), struct source *inner)
{
	struct source *source = xcalloc(1, sizeof(*source));

	source->fill = fill;
	source->inner = inner;
	return source;
}

void source_destroy(struct source *source)
{
	if (!source)
		return;
	if (source->zlib)
		inflateEnd(source->zlib);
	free(source->zlib);
	source_destroy(source->inner);
	buffer_deinit(&source->window);
	free(source);
}

static bool fill_from_fd(struct source *source)
{
	char *room = buffer_reserve(&source->window, STEP_BYTES);
	ssize_t got = TEMP_FAILURE_RETRY(read(source->fd, room, STEP_BYTES));

	if (got < 0)
		source->failed = !error_errno(&source->error, "reading it");
	source->window.size += MAX(got, 0);
	return got > 0;
}

struct source *source_from_fd(int fd)
{
	struct source *source = source_create(fill_from_fd, NULL);

	source->fd = fd;
	return source;
}

/* Ends the source because the one that it reads from has ended. */
static bool end_with_inner(struct source *source, bool is_cut)
{
	source->is_cut = is_cut || source->inner->is_cut;
	source->failed = source->inner->failed;
	source->error = source->inner->error;
	return false;
}

static bool fill_from_gzip(struct source *source)
{
	struct cursor input = source_peek(source->inner, 1);
	z_stream *zlib = source->zlib;
	bool between_members = !zlib->total_in;

	/* A tape or a block device pads a file with zeros. */
	if (between_members && cursor_left(&input) && !*input.next) {
		source_skip(source->inner, 1);
		return true;
	}
	zlib->next_in = input.next;
	zlib->avail_in = cursor_left(&input);
	zlib->next_out = (Bytef *)buffer_reserve(&source->window, STEP_BYTES);
	zlib->avail_out = STEP_BYTES;

	int status = inflate(zlib, Z_NO_FLUSH);

	source_skip(source->inner, cursor_left(&input) - zlib->avail_in);
	source->window.size += STEP_BYTES - zlib->avail_out;
	if (status == Z_BUF_ERROR)
		return end_with_inner(source, !between_members);
	if (status == Z_STREAM_END)
		inflateReset(zlib);
	else if (status != Z_OK)
		source->failed =
			!error_set(&source->error,
				   "its gzip data is damaged at or before offset %" PRIu64 " (%s)",
				   source->inner->offset, zlib->msg ?: zError(status));
	if (source->offset > SOURCE_INFLATED_MAX_BYTES)
		source->failed = !error_set(&source->error,
					    "it decompresses to over %d GiB. If that is right, "
					    "pipe it through zcat",
					    (int)(SOURCE_INFLATED_MAX_BYTES >> 30));
	return !source->failed;
}

struct source *source_gunzipped(struct source *inner)
{
	struct source *source = source_create(fill_from_gzip, inner);

	source->zlib = xcalloc(1, sizeof(*source->zlib));
	inflateInit2(source->zlib, GZIP_ONLY); /* If it fails, so does inflate(). */
	return source;
}

static uint32_t take_utf16_unit(struct cursor *input, bool is_big_endian)
{
	uint16_t unit = cursor_uint(input, 2);

	return is_big_endian ? __builtin_bswap16(unit) : unit;
}

static bool fill_from_utf16(struct source *source)
{
	struct cursor input = source_peek(source->inner, 4);
	size_t size = cursor_left(&input);

	if (size < 2)
		return end_with_inner(source, size);
	do {
		uint32_t code = take_utf16_unit(&input, source->is_big_endian);
		struct cursor after = input;
		uint32_t low = take_utf16_unit(&after, source->is_big_endian);

		if ((code & 0xfc00) == 0xd800 && (low & 0xfc00) == 0xdc00) {
			code = 0x10000 + ((code & 0x3ff) << 10 | (low & 0x3ff));
			input = after;
		}
		utf8_encode(&source->window, code);
	} while (cursor_left(&input) >= 4);
	source_skip(source->inner, size - cursor_left(&input));
	return true;
}

struct source *source_from_utf16(struct source *inner, bool is_big_endian)
{
	struct source *source = source_create(fill_from_utf16, inner);

	source->is_big_endian = is_big_endian;
	return source;
}

struct cursor source_peek(struct source *source, size_t wanted)
{
	struct buffer *window = &source->window;

	while (window->size - source->start < wanted && !source->ended) {
		if (source->start) {
			window->size -= source->start;
			memmove(window->bytes, window->bytes + source->start, window->size);
			source->start = 0;
		}
		source->ended = !source->fill(source);
	}
	return cursor_over(buffer_text(window) + source->start, window->size - source->start);
}

/* The window ends in a NUL, and may hold others. */
static size_t length_to_line_end(struct cursor text)
{
	size_t length = 0;

	while (length < cursor_left(&text)) {
		length += strcspn((const char *)text.next + length, "\r\n");
		if (text.next[length])
			return length;
		length++;
	}
	return cursor_left(&text);
}

bool source_read_line(struct source *source, size_t limit, struct buffer *line_out,
		      bool *has_end_out)
{
	line_out->size = 0;
	for (*has_end_out = false; !*has_end_out;) {
		struct cursor text = source_peek(source, 1);
		size_t length = length_to_line_end(text);

		if (!cursor_left(&text))
			return line_out->size && !source->failed;
		if (line_out->size + length > limit) {
			source->failed = source->ended = true;
			return error_set(&source->error,
					 "the line at offset %" PRIu64 " is longer than %zu MiB",
					 source->offset - line_out->size, limit >> 20);
		}
		buffer_add(line_out, text.next, length);
		source_skip(source, length);
		*has_end_out = length < cursor_left(&text);
	}

	struct cursor end = source_peek(source, 2);

	source_skip(source, text_starts_with((const char *)end.next, "\r\n") ? 2 : 1);
	return true;
}
