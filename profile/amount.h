/* Arithmetic on a profile's values, which a file may have set to anything. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* The sum, or the nearest number that fits. Never INT64_MIN, so the result can be negated. */
static inline int64_t amount_sum(int64_t a, int64_t b)
{
	int64_t sum;

	if (__builtin_add_overflow(a, b, &sum) || sum == INT64_MIN)
		return b > 0 ? INT64_MAX : -INT64_MAX;
	return sum;
}

static inline void amounts_add(int64_t *sums, const int64_t *values, size_t count)
{
	for (size_t i = 0; i < count; i++)
		sums[i] = amount_sum(sums[i], values[i]);
}

/* 0 if the whole is. */
static inline double amount_share(int64_t part, int64_t whole)
{
	return whole ? (double)part / (double)whole : 0;
}

/* How much something matters: its largest share of any column, whatever the sign. */
static inline double amounts_weight(const int64_t *parts, const int64_t *wholes, size_t count)
{
	double weight = 0;

	for (size_t i = 0; i < count; i++) {
		double share = __builtin_fabs(amount_share(parts[i], wholes[i]));

		weight = share > weight ? share : weight;
	}
	return weight;
}
