#include "output/views/frame.h"

#include "base/file.h"
#include "base/text.h"

uint64_t frame_key(struct frame frame, bool by_line)
{
	const struct function *function = frame.line->function;
	uint64_t key = hash_text(function->name);

	if (by_line)
		return hash_combine(hash_combine(key, hash_text(function->file)),
				    frame.line->number);
	if (frame.location->kind == FRAME_LANGUAGE)
		return hash_combine(key, hash_text(path_basename(function->file)));
	return key;
}

char *frame_module(struct frame frame)
{
	if (!frame.location->mapping)
		return xstrdup("");

	const char *path = frame.location->mapping->path;

	if (frame.location->kind != FRAME_LANGUAGE)
		return xstrdup(path_basename(path));
	path += strlen(MAPPING_LANGUAGE_PREFIX);
	return xstrndup(path, strcspn(path, "]"));
}

enum frame_style frame_style(struct frame frame)
{
	const struct location *location = frame.location;
	const char *name = frame_name(frame);

	if (!location->mapping && name[0] == '[' && text_ends_with(name, "]"))
		return STYLE_MARKER;
	if (location->kind == FRAME_KERNEL)
		return STYLE_KERNEL;
	if (frame.line != &location->lines[location->line_count - 1])
		return STYLE_INLINED;
	return location->kind == FRAME_LANGUAGE ? STYLE_LANGUAGE : STYLE_NATIVE;
}

const char *frame_style_name(enum frame_style style)
{
	static const char *const names[STYLE_COUNT] = {
		[STYLE_NATIVE] = "native",   [STYLE_LANGUAGE] = "language",
		[STYLE_INLINED] = "inlined", [STYLE_KERNEL] = "kernel",
		[STYLE_MARKER] = "marker",
	};

	return names[style];
}
