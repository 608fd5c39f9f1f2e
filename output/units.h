/* The units of sample types. */
#pragma once

#include <stdint.h>

/* The nanoseconds in one of a unit such as "milliseconds"; 0 if it is not one of time. */
int64_t unit_ns(const char *unit);
