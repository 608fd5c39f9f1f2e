/* A growable array: `VEC(int) numbers = { 0 };`. Growing moves the items. */
#pragma once

#include <string.h>

#include "base/alloc.h"

#define VEC(type)                                                     \
	struct {                                                      \
		type *items; /* NOLINT(bugprone-macro-parentheses) */ \
		size_t count;                                         \
		size_t capacity;                                      \
	}

#define vec_reserve(vec, wanted)                                                     \
	do {                                                                         \
		size_t wanted_ = (wanted);                                           \
		if (wanted_ > (vec)->capacity || !(vec)->items) {                    \
			(vec)->capacity = MAX(MAX(wanted_, 2 * (vec)->capacity), 8); \
			(vec)->items = xreallocarray((vec)->items, (vec)->capacity,  \
						     sizeof(*(vec)->items));         \
		}                                                                    \
	} while (0)

#define vec_push(vec, ...)                                     \
	do {                                                   \
		__typeof__(*(vec)->items) item_ = __VA_ARGS__; \
		vec_reserve(vec, (vec)->count + 1);            \
		(vec)->items[(vec)->count++] = item_;          \
	} while (0)

/* Makes the array at least `wanted` items long; new items are zero. */
#define vec_extend_to(vec, wanted)                                                \
	do {                                                                      \
		size_t length_ = (wanted);                                        \
		if (length_ > (vec)->count) {                                     \
			vec_reserve(vec, length_);                                \
			memset((vec)->items + (vec)->count, 0,                    \
			       (length_ - (vec)->count) * sizeof(*(vec)->items)); \
			(vec)->count = length_;                                   \
		}                                                                 \
	} while (0)

#define vec_last(vec) ((vec)->items[(vec)->count - 1])

/* Removes an item by moving the last one into its place. */
#define vec_swap_remove(vec, index) ((vec)->items[index] = vec_last(vec), (void)(vec)->count--)

#define vec_sort(vec, compare) \
	((vec)->count ? qsort((vec)->items, (vec)->count, sizeof(*(vec)->items), compare) : (void)0)

/* `item` points at each item in turn. */
#define vec_each(item, vec)                                    \
	for (__typeof__(*(vec)->items) *(item) = (vec)->items; \
	     (item) && (item) < (vec)->items + (vec)->count; (item)++)

#define vec_deinit(vec) (free((vec)->items), (void)memset((vec), 0, sizeof(*(vec))))

/* The result of a comparison function, without overflow. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))
