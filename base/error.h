/*
 * An error is a sentence for the user: the object, the cause and, where there is one, the remedy.
 * Every function here returns false, so that `return error_set(...)` fails a bool function.
 */
#pragma once

#include "base/alloc.h"

struct error {
	int code; /* The errno behind it, or 0. */
	char text[2048];
};

bool error_set(struct error *err, const char *format, ...) PRINTF_LIKE(2, 3);

/* "TEXT: strerror(errno)". */
bool error_errno(struct error *err, const char *format, ...) PRINTF_LIKE(2, 3);

/* Puts "TEXT: " before the error. */
bool error_wrap(struct error *err, const char *format, ...) PRINTF_LIKE(2, 3);

/* Puts ". TEXT" after the error. */
bool error_advise(struct error *err, const char *format, ...) PRINTF_LIKE(2, 3);

#ifdef __clang_analyzer__ /* It cannot see into variadic functions. */
#define error_set(...) (error_set(__VA_ARGS__), false)
#define error_errno(...) (error_errno(__VA_ARGS__), false)
#define error_wrap(...) (error_wrap(__VA_ARGS__), false)
#define error_advise(...) (error_advise(__VA_ARGS__), false)
#endif
