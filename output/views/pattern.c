#include "output/views/pattern.h"

#include <regex.h>

enum answer {
	ANSWER_UNKNOWN,
	ANSWER_NO,
	ANSWER_YES,
};

struct pattern {
	char *expression;
	regex_t compiled;
	struct map answers; /* By the function's digest. */
};

struct pattern *pattern_create(const char *expression, struct error *err)
{
	AUTO_FREE struct pattern *pattern = xcalloc(1, sizeof(*pattern));
	int fault = regcomp(&pattern->compiled, expression, REG_EXTENDED | REG_NOSUB);
	char reason[128];

	if (!fault) {
		pattern->expression = xstrdup(expression);
		return TAKE(pattern);
	}
	regerror(fault, &pattern->compiled, reason, sizeof(reason));
	(void)error_set(err,
			"'%s' is not a regular expression: %s. Put a backslash before any of "
			"()[]{}*+?|^$ that is part of a name",
			expression, reason);
	return NULL;
}

void pattern_destroy(struct pattern *pattern)
{
	if (!pattern)
		return;
	regfree(&pattern->compiled);
	map_deinit(&pattern->answers);
	free(pattern->expression);
	free(pattern);
}

const char *pattern_expression(const struct pattern *pattern)
{
	return pattern ? pattern->expression : NULL;
}

bool pattern_matches(const struct pattern *pattern, const char *name)
{
	return regexec(&pattern->compiled, name, 0, NULL, 0) == 0;
}

static bool accepts(struct frame frame, void *context)
{
	struct pattern *pattern = context;
	uint64_t digest = frame.line->function->digest;
	enum answer answer = map_get(&pattern->answers, digest);

	if (answer == ANSWER_UNKNOWN) {
		answer = pattern_matches(pattern, frame_name(frame)) ? ANSWER_YES : ANSWER_NO;
		map_put(&pattern->answers, digest, answer);
	}
	return answer == ANSWER_YES;
}

struct frame_test pattern_as_test(struct pattern *pattern)
{
	return (struct frame_test){ accepts, pattern };
}

bool pattern_is_in_stack(struct pattern *pattern, const struct sample *sample)
{
	frame_each(frame, sample) {
		if (accepts(frame, pattern))
			return true;
	}
	return false;
}
