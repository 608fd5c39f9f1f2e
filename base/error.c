#include "base/error.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#define FORMAT_ARGUMENTS(format)                            \
	({                                                  \
		va_list args;                               \
		va_start(args, format);                     \
		char *formatted = xvasprintf(format, args); \
		va_end(args);                               \
		formatted;                                  \
	})

static bool join(struct error *err, const char *first, const char *between, const char *second)
{
	AUTO_FREE char *whole = xasprintf("%s%s%s", first, between, second);

	snprintf(err->text, sizeof(err->text), "%s", whole);
	return false;
}

bool(error_set)(struct error *err, const char *format, ...)
{
	AUTO_FREE char *text = FORMAT_ARGUMENTS(format);

	err->code = 0;
	return join(err, text, "", "");
}

bool(error_errno)(struct error *err, const char *format, ...)
{
	err->code = errno;

	AUTO_FREE char *text = FORMAT_ARGUMENTS(format);

	return join(err, text, ": ", strerror(err->code));
}

bool(error_wrap)(struct error *err, const char *format, ...)
{
	AUTO_FREE char *text = FORMAT_ARGUMENTS(format);

	return join(err, text, ": ", err->text);
}

bool(error_advise)(struct error *err, const char *format, ...)
{
	AUTO_FREE char *text = FORMAT_ARGUMENTS(format);

	return join(err, err->text, ". ", text);
}
