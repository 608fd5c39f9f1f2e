/* Keeps the C library busy at many depths, so that stops come at all sorts of instructions. */
#include <regex.h>
#include <stdlib.h>
#include <string.h>

#include "tests/targets/target.h"

static FRAME int in_compare(const void *a, const void *b)
{
	char left[64], right[64];

	snprintf(left, sizeof(left), "%g", *(const double *)a);
	snprintf(right, sizeof(right), "%g", *(const double *)b);
	now_ns(CLOCK_MONOTONIC);
	return strcmp(left, right);
}

static FRAME void in_work(void)
{
	double numbers[40];
	regex_t pattern;

	for (int i = 0; i < 40; i++)
		numbers[i] = i * 37 % 41 / 7.0;
	qsort(numbers, 40, sizeof(*numbers), in_compare);
	regcomp(&pattern, "(a|b(c|d)*)+[0-9]{2,5}x", REG_EXTENDED);
	if (regexec(&pattern, "abcdcdab1234x", 0, NULL, 0) != 0)
		abort();
	regfree(&pattern);
}

int main(void)
{
	in_work(); /* Lazy binding is over by the time that tests look. */
	for (ready();;)
		in_work();
}
