#include "cli/view_options.h"

#include <ctype.h>
#include <float.h>
#include <strings.h>
#include <unistd.h>

#include "cli/terminal.h"

enum {
	DEFAULT_ROWS = 30
};

bool store_rows(void *field, const char *value, struct error *err)
{
	char *end;
	size_t rows = strtoul(value, &end, 10);

	if (strcasecmp(value, "all") == 0)
		rows = SIZE_MAX;
	else if (!isdigit((unsigned char)*value) || *end || !rows)
		return error_set(err, "'%s' is neither a number from 1 up nor 'all'", value);
	*(size_t *)field = rows;
	return true;
}

bool store_percent(void *field, const char *value, struct error *err)
{
	char *end;
	double percent = strtod(value, &end);

	if (end == value || end[*end == '%'] || !(percent >= 0 && percent <= 100))
		return error_set(err, "'%s' is not a percentage from 0 to 100", value);
	*(double *)field = MAX(percent / 100, DBL_MIN); /* 0 means that it was not given. */
	return true;
}

bool store_grouping(void *field, const char *value, struct error *err)
{
	bool by_thread = strcasecmp(value, "thread") == 0;

	*(enum report_grouping *)field = by_thread ? GROUP_BY_THREAD : GROUP_BY_PROCESS;
	return by_thread || strcasecmp(value, "process") == 0 ||
	       error_set(err, "'%s' is neither 'thread' nor 'process'", value);
}

bool store_order(void *field, const char *value, struct error *err)
{
	bool by_own = strcasecmp(value, "own") == 0;

	*(enum function_order *)field = by_own ? ORDER_BY_OWN : ORDER_BY_TOTAL;
	return by_own || strcasecmp(value, "total") == 0 ||
	       error_set(err, "'%s' is neither 'own' nor 'total'", value);
}

bool store_scaling(void *field, const char *value, struct error *err)
{
	for (enum scaling scaling = SCALING_AUTO; scaling <= SCALING_NONE; scaling++) {
		*(enum scaling *)field = scaling;
		if (strcasecmp(value, scaling_name(scaling)) == 0)
			return true;
	}
	return error_set(err, "'%s' is not 'duration', 'total' or 'none'", value);
}

size_t rows_to_print(const struct view_options *view, bool is_json)
{
	return view->rows ?: is_json ? SIZE_MAX : DEFAULT_ROWS;
}

size_t columns_to_print(int fd)
{
	return isatty(fd) ? terminal_columns(fd) : SIZE_MAX;
}
