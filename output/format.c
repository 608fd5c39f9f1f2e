#include "output/format.h"

#include <strings.h>

#include "output/views/writers.h"

static const struct format formats[] = {
	{ "pprof",
	  { ".pb.gz", ".pprof" },
	  pprof_writer_create,
	  .is_binary = true,
	  .hint_before = "go tool pprof -http=: " },
	{ "folded",
	  { ".folded", ".collapsed" },
	  folded_writer_create,
	  .hint_before = "sampler report " },
	{ "speedscope",
	  { ".speedscope.json" },
	  speedscope_writer_create,
	  .hint_before = "open ",
	  .hint_after = " in https://www.speedscope.app" },
	{ "chrome",
	  { ".trace.json" },
	  chrome_writer_create,
	  .hint_before = "open ",
	  .hint_after = " in https://ui.perfetto.dev" },
	{ "html", { ".html", ".htm" }, html_writer_create, .hint_before = "xdg-open " },
	{ "svg", { ".svg" }, svg_writer_create, .hint_before = "xdg-open " },
	{ "text", { ".txt" }, text_writer_create, .hint_before = "less " },
};

const struct format *format_named(const char *name, struct error *err)
{
	AUTO(buffer_deinit) struct buffer names = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
		if (strcasecmp(formats[i].name, name) == 0)
			return &formats[i];
		buffer_printf(&names, "%s%s", i ? ", " : "", formats[i].name);
	}
	error_set(err, "there is no format '%s'. Choose one of %s", name, buffer_text(&names));
	return NULL;
}

size_t format_suffix_length(const struct format *format, const char *path)
{
	for (size_t i = 0; i < ARRAY_SIZE(format->suffixes) && format->suffixes[i]; i++) {
		size_t length = strlen(format->suffixes[i]);

		if (length <= strlen(path) &&
		    strcasecmp(path + strlen(path) - length, format->suffixes[i]) == 0)
			return length;
	}
	return 0;
}

const struct format *format_of_path(const char *path)
{
	for (const struct format *each = formats; each < formats + ARRAY_SIZE(formats); each++) {
		if (format_suffix_length(each, path))
			return each;
	}
	return NULL;
}
