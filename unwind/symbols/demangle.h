/* Turns C++ and Rust symbols into names for people, in bounded time and memory. */
#pragma once

#include "base/buffer.h"

enum {
	NAME_MAX_BYTES = 8192 /* Longer names are cut. */
};

/* One for each file, so that a file full of hostile names is soon given up. `{ 0 }` is new. */
struct demangler {
	unsigned overruns;
};

/*
 * Appends `ns::Class<T>::method`, without parameters, ABI tags or Rust's hash. Returns false and
 * appends nothing if the symbol is not mangled or cannot be read. It takes over SIGVTALRM.
 */
bool demangle(struct demangler *demangler, const char *symbol, struct buffer *name);

/* The length of a symbol without the suffixes that mark a compiler's copy or part of a function. */
size_t symbol_stem_length(const char *symbol, size_t length);
