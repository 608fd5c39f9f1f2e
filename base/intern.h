/* Numbers distinct byte strings 0, 1, 2... and keeps one copy of each. `{ 0 }` is empty. */
#pragma once

#include "base/arena.h"
#include "base/map.h"
#include "base/vec.h"

struct interned {
	void *bytes; /* Aligned to 8, followed by a NUL, and valid until intern_deinit(). */
	size_t size;
};

struct intern {
	VEC(struct interned) entries; /* By number. */
	struct map numbers;
	struct arena arena;
};

/* The string's number. A new string gets the number that entries.count had. */
uint32_t intern_add(struct intern *intern, const void *bytes, size_t size);

/* The kept copy of a C string. */
const char *intern_text(struct intern *intern, const char *text);

size_t intern_size_bytes(const struct intern *intern);

/* Leaves the table empty and usable. */
void intern_deinit(struct intern *intern);
