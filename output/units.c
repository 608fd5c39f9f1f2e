#include "output/units.h"

#include <string.h>

#include "base/alloc.h"
#include "base/clock.h"

int64_t unit_ns(const char *unit)
{
	static const struct {
		const char *name;
		int64_t ns;
	} units[] = { { "nanoseconds", 1 },
		      { "microseconds", NS_PER_US },
		      { "milliseconds", NS_PER_MS },
		      { "seconds", NS_PER_S } };

	for (size_t i = 0; i < ARRAY_SIZE(units); i++) {
		if (strcmp(unit, units[i].name) == 0)
			return units[i].ns;
	}
	return 0;
}
