/* Where each version of CPython keeps things, in bytes. It is the same on x86-64 and aarch64. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* clang-format off */
#define PYTHON_LAYOUT_FIELDS(X) \
	X(runtime_interpreters) \
	X(interpreter_next) X(interpreter_threads) X(interpreter_modules) \
	X(interpreter_gc)	/* 0 where the collector's state is in the runtime's. */ \
	X(gc_collecting) \
	X(thread_next) X(thread_interpreter) X(thread_serial) X(thread_pthread) \
	X(thread_frame)		/* It leads to a cframe where there are those. */ \
	X(cframe_frame) X(cframe_previous) \
	X(frame_previous) X(frame_code) X(frame_instruction) X(frame_owner) X(frame_state) \
	X(frame_slots) X(frame_top)	/* The value stack. */ \
	X(frame_copy)		/* Which copy of the bytecode a free-threaded frame runs. */ \
	X(frame_object_frame) \
	X(generator_frame) X(generator_state) X(state_suspended) \
	X(code_first_line) X(code_file) X(code_name) X(code_lines) \
	X(code_bytecode) X(code_locals) X(code_copies) \
	X(header_bytes)		/* The next four count from its end. */ \
	X(string_ascii) X(string_wide) X(string_kind_shift) X(type_keys)

/* These are the same in every version, counted from the end of an object's header. */
#define PYTHON_LAYOUT_CONSTANTS(X) \
	X(OBJECT_SIZE, 0) X(BYTES_DATA, 16) X(STRING_STATE, 16) X(WEAK_REFERENT, 0) \
	X(DICT_KEYS, 16) X(DICT_VALUES, 24) X(SET_MASK, 16) X(SET_TABLE, 24) \
	X(TYPE_NAME, 8) X(TYPE_BASIC_SIZE, 16) X(TYPE_FLAGS, 152) X(TYPE_DICT_OFFSET, 272) \
	X(TYPE_BASE, 240) X(TYPE_SUBCLASSES, 344)

#define PYTHON_AS_MEMBER(name) int32_t name;
#define PYTHON_AS_ENUMERATOR(name, value) name = (value),

enum {
	PYTHON_LAYOUT_CONSTANTS(PYTHON_AS_ENUMERATOR)
	PUBLISHED_WORDS = 96,
};

struct python_layout {
	int minor;
	bool is_free_threaded;
	/* From 3.13 on a process has a table of offsets: this gives each field's index in it. */
	const struct python_layout *published;
	PYTHON_LAYOUT_FIELDS(PYTHON_AS_MEMBER)
};
/* clang-format on */

/* The last has no `minor`. */
extern const struct python_layout python_layouts[];

/* NULL if there is no such row. */
const struct python_layout *python_layout_find(int minor, bool is_free_threaded);

/* Fills in a copy of a row from the process's table. False if the two contradict each other. */
bool python_layout_complete(struct python_layout *layout, const uint64_t *words);
