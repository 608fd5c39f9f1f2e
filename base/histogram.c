#include "base/histogram.h"

#include "base/alloc.h"

void histogram_add(struct histogram *histogram, int64_t value)
{
	int64_t top = MAX(value, 0);
	int shift = 0;

	for (; top >= 2 * HISTOGRAM_STEPS; top >>= 1)
		shift++;
	histogram->buckets[shift * HISTOGRAM_STEPS + top]++;
	histogram->count++;
	histogram->largest = MAX(histogram->largest, value);
}

int64_t histogram_percentile(const struct histogram *histogram, int percent)
{
	int64_t wanted = (histogram->count * percent + 99) / 100;
	int bucket = 0;

	while ((wanted -= histogram->buckets[bucket]) > 0)
		bucket++;

	int shift = MAX(bucket / HISTOGRAM_STEPS - 1, 0);
	uint64_t bucket_end = (uint64_t)(bucket - shift * HISTOGRAM_STEPS + 1) << shift;

	return MIN((int64_t)(bucket_end - 1), histogram->largest);
}
