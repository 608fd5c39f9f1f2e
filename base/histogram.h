/* Quantiles of non-negative numbers, to within 7%, in fixed memory. `{ 0 }` is empty. */
#pragma once

#include <stdint.h>

enum {
	HISTOGRAM_STEPS = 16
}; /* Buckets for each power of two. */

struct histogram {
	int64_t count, largest;
	int64_t buckets[64 * HISTOGRAM_STEPS];
};

void histogram_add(struct histogram *histogram, int64_t value);

/* The value that `percent` of those added do not exceed; 0 if it is empty. */
int64_t histogram_percentile(const struct histogram *histogram, int percent);
