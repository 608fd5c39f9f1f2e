#include "cli/option_values.h"

#include <errno.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "cli/options.h"
#include "output/output.h"
#include "output/upload/uploader.h"

#define DIGITS "0123456789"

bool store_flag(void *field, const char *value, struct error *err)
{
	(void)value;
	(void)err;
	*(bool *)field = true;
	return true;
}

bool store_text(void *field, const char *value, struct error *err)
{
	*(const char **)field = value;
	return *value || error_set(err, "the value is empty");
}

bool store_text_list(void *field, const char *value, struct error *err)
{
	vec_push((text_list *)field, value);
	return *value || error_set(err, "the value is empty");
}

bool store_directories(void *field, const char *value, struct error *err)
{
	struct stat status;

	if (stat(value, &status))
		return error_errno(err, "%s", value);
	if (!S_ISDIR(status.st_mode))
		return error_set(err, "%s is not a directory", value);
	return store_text_list(field, value, err);
}

bool store_format(void *field, const char *value, struct error *err)
{
	return output_check_format(value, err) && store_text(field, value, err);
}

/* The first `length` characters as a decimal number from 1 to `highest`; else 0. */
static int positive_number(const char *text, size_t length, int highest)
{
	if (strspn(text, DIGITS) != length)
		return 0;

	long long number = strtoll(text, NULL, 10);

	return number <= highest ? (int)number : 0;
}

bool store_pids(void *field, const char *value, struct error *err)
{
	static const char separators[] = ", \t\r\n"; /* pidof uses blanks, and pgrep lines. */

	value += strspn(value, separators);
	if (!*value)
		return error_set(err, "no PID was given. If it came from pidof or pgrep, nothing "
				      "matched");
	while (*value) {
		size_t length = strcspn(value, separators);
		pid_t pid = positive_number(value, length, INT32_MAX);

		if (!pid)
			return error_set(err, "'%.*s' is not a PID. Give a positive whole number",
					 (int)length, value);
		pid_list_add_once(field, pid);
		value += length + strspn(value + length, separators);
	}
	return true;
}

bool store_duration(void *field, const char *value, struct error *err)
{
	static const struct {
		const char *suffix;
		double seconds;
	} units[] = { { "", 1 },     { "ms", 1e-3 }, { "s", 1 },    { "m", 60 },
		      { "min", 60 }, { "h", 3600 },  { "d", 86400 } };
	const double longest_seconds = 3650 * 86400.0;
	char *suffix;
	double amount = strtod(value, &suffix);

	if (suffix > value && suffix == value + strspn(value, DIGITS ".")) {
		for (size_t i = 0; i < ARRAY_SIZE(units); i++) {
			double seconds = amount * units[i].seconds;

			if (strcasecmp(suffix, units[i].suffix) != 0)
				continue;
			if (seconds < 1e-3 || seconds > longest_seconds)
				return error_set(err, "'%s' is out of range. Give 1ms to 3650d",
						 value);
			*(int64_t *)field = (int64_t)(seconds * 1e6 + 0.5) * NS_PER_US;
			return true;
		}
	}
	return error_set(err, "'%s' is not a time. Write it like 30, 0.5, 90s, 5m or 4h", value);
}

bool store_rate(void *field, const char *value, struct error *err)
{
	*(int *)field = positive_number(value, strlen(value), HIGHEST_RATE_HZ);
	return *(int *)field ||
	       error_set(err, "'%s' is not a rate. Give a whole number from 1 to %d", value,
			 HIGHEST_RATE_HZ);
}

bool store_frames(void *field, const char *value, struct error *err)
{
	bool is_all = strcmp(value, "all") == 0;

	*(enum frame_choice *)field = is_all ? FRAMES_ALL : FRAMES_NATIVE;
	return is_all || strcmp(value, "native") == 0 ||
	       error_set(err, "'%s' is not a choice of frames. Give all or native", value);
}

bool store_count(void *field, const char *value, struct error *err)
{
	*(int *)field = positive_number(value, strlen(value), INT32_MAX);
	return *(int *)field ||
	       error_set(err, "'%s' is not a count. Give a whole number from 1", value);
}

bool store_labels(void *field, const char *value, struct error *err)
{
	static const char *const own[] = { LABEL_PID,	      LABEL_TID,   LABEL_PROCESS_NAME,
					   LABEL_THREAD_NAME, LABEL_STATE, LABEL_SYSCALL,
					   LABEL_TASK };
	const text_list *labels = field;
	AUTO_FREE char *key = xstrndup(value, strcspn(value, "="));

	if (!uploader_check_label(value, err))
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(own); i++) {
		if (strcmp(key, own[i]) == 0)
			return error_set(err, "sampler sets '%s' itself. Choose another key", key);
	}
	vec_each(label, labels) {
		if (strncmp(*label, value, strlen(key) + 1) == 0)
			return error_set(err, "'%s' is given twice. Keep one", key);
	}
	if (labels->count == UPLOAD_LABELS_MAX)
		return error_set(err, "there can be at most %d labels", UPLOAD_LABELS_MAX);
	return store_text_list(field, value, err);
}

bool store_servers(void *field, const char *value, struct error *err)
{
	AUTO(server_deinit) struct server server;

	return server_parse(value, &server, err) && store_text_list(field, value, err);
}
