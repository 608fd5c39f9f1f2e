/* Own and total value by function, in bounded memory: the table of a recording's summary. */
#pragma once

#include "base/buffer.h"
#include "profile/sink.h"

/* A sink that never fails. Past `limit_bytes` of functions it forgets the colder half, and says so.
 */
struct sink *hotspots_create(size_t limit_bytes);

/*
 * Appends a table, safe for a terminal that is `columns` wide, of the functions with the most own
 * value in the column `type`. Appends nothing if no function has any.
 */
void hotspots_add_table(const struct sink *hotspots, size_t type, size_t rows, size_t columns,
			struct buffer *out);
