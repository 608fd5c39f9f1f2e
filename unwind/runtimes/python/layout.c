#include "unwind/runtimes/python/layout.h"

#include <stddef.h>

/* The tests compare each row with that version's headers. */
/* clang-format off */
static const struct python_layout published_3_13 = {
	.runtime_interpreters = 5, .interpreter_next = 8, .interpreter_threads = 9,
	.interpreter_modules = 11, .interpreter_gc = 10, .gc_collecting = 72, .thread_pthread = 24,
	.thread_frame = 23, .frame_instruction = 31, .frame_owner = 33, .code_name = 37,
	.code_bytecode = 43,
};

static const struct python_layout published_3_14 = {
	.runtime_interpreters = 5, .interpreter_next = 8, .interpreter_threads = 9,
	.interpreter_modules = 12, .interpreter_gc = 11, .gc_collecting = 82, .thread_pthread = 27,
	.thread_frame = 26, .frame_instruction = 34, .frame_owner = 36, .code_name = 42,
	.code_bytecode = 48,
};

const struct python_layout python_layouts[] = {
	{
		.minor = 7,
		.runtime_interpreters = 24, .interpreter_next = 0, .interpreter_threads = 8,
		.interpreter_modules = 40, .gc_collecting = 632,
		.thread_next = 8, .thread_interpreter = 16, .thread_serial = 272,
		.thread_pthread = 176, .thread_frame = 24,
		.frame_previous = 24, .frame_code = 32, .frame_instruction = 104, .frame_slots = 64,
		.frame_top = 72,
		.generator_frame = 16,
		.code_first_line = 36, .code_file = 96, .code_name = 104, .code_lines = 112,
		.header_bytes = 16, .string_ascii = 32, .string_wide = 56, .type_keys = 840,
		.string_kind_shift = 2,
	},
	{
		.minor = 8,
		.runtime_interpreters = 32, .interpreter_next = 0, .interpreter_threads = 8,
		.interpreter_modules = 56, .gc_collecting = 544,
		.thread_next = 8, .thread_interpreter = 16, .thread_serial = 256,
		.thread_pthread = 176, .thread_frame = 24,
		.frame_previous = 24, .frame_code = 32, .frame_instruction = 104, .frame_slots = 64,
		.frame_top = 72,
		.generator_frame = 16,
		.code_first_line = 40, .code_file = 104, .code_name = 112, .code_lines = 120,
		.header_bytes = 16, .string_ascii = 32, .string_wide = 56, .type_keys = 856,
		.string_kind_shift = 2,
	},
	{
		.minor = 9,
		.runtime_interpreters = 32, .interpreter_next = 0, .interpreter_threads = 8,
		.interpreter_modules = 856, .interpreter_gc = 616, .gc_collecting = 200,
		.thread_next = 8, .thread_interpreter = 16, .thread_serial = 256,
		.thread_pthread = 176, .thread_frame = 24,
		.frame_previous = 24, .frame_code = 32, .frame_instruction = 104, .frame_slots = 64,
		.frame_top = 72,
		.generator_frame = 16,
		.code_first_line = 40, .code_file = 104, .code_name = 112, .code_lines = 120,
		.header_bytes = 16, .string_ascii = 32, .string_wide = 56, .type_keys = 848,
		.string_kind_shift = 2,
	},
	{
		.minor = 10,
		.runtime_interpreters = 32, .interpreter_next = 0, .interpreter_threads = 8,
		.interpreter_modules = 856, .interpreter_gc = 616, .gc_collecting = 200,
		.thread_next = 8, .thread_interpreter = 16, .thread_serial = 256,
		.thread_pthread = 176, .thread_frame = 24,
		.frame_previous = 24, .frame_code = 32, .frame_instruction = 96, .frame_slots = 64,
		.frame_top = 80, .frame_state = 108,
		.generator_frame = 16, .state_suspended = -1,
		.code_first_line = 40, .code_file = 104, .code_name = 112, .code_lines = 120,
		.header_bytes = 16, .string_ascii = 32, .string_wide = 56, .type_keys = 856,
		.string_kind_shift = 2,
	},
	{
		.minor = 11,
		.runtime_interpreters = 40, .interpreter_next = 0, .interpreter_threads = 16,
		.interpreter_modules = 888, .interpreter_gc = 648, .gc_collecting = 200,
		.thread_next = 8, .thread_interpreter = 16, .thread_serial = 240,
		.thread_pthread = 152, .thread_frame = 56, .cframe_frame = 8, .cframe_previous = 16,
		.frame_previous = 48, .frame_owner = 69, .frame_slots = 72,
		.frame_object_frame = 24, .frame_top = 64, .frame_code = 32,
		.frame_instruction = 56,
		.generator_frame = 80, .generator_state = 75, .state_suspended = -1,
		.code_first_line = 72, .code_file = 112, .code_name = 128, .code_bytecode = 184,
		.code_locals = 76, .code_lines = 136,
		.header_bytes = 16, .string_ascii = 32, .string_wide = 56, .type_keys = 856,
		.string_kind_shift = 2,
	},
	{
		.minor = 12,
		.runtime_interpreters = 40, .interpreter_next = 0, .interpreter_threads = 72,
		.interpreter_modules = 944, .interpreter_gc = 112, .gc_collecting = 200,
		.thread_next = 8, .thread_interpreter = 16, .thread_serial = 224,
		.thread_pthread = 136, .thread_frame = 56, .cframe_frame = 0, .cframe_previous = 8,
		.frame_previous = 8, .frame_owner = 70, .frame_slots = 72, .frame_object_frame = 24,
		.frame_top = 64, .frame_code = 0, .frame_instruction = 56,
		.generator_frame = 72, .generator_state = 67, .state_suspended = -1,
		.code_first_line = 68, .code_file = 112, .code_name = 128, .code_bytecode = 192,
		.code_locals = 72, .code_lines = 136,
		.header_bytes = 16, .string_ascii = 24, .string_wide = 40, .type_keys = 864,
		.string_kind_shift = 2,
	},
	{
		.minor = 13, .published = &published_3_13,
		.thread_next = 8, .thread_interpreter = 16, .thread_serial = 224,
		.thread_pthread = 152, .thread_frame = 72,
		.frame_previous = 8, .frame_owner = 70, .frame_slots = 72, .frame_object_frame = 24,
		.frame_top = 64, .frame_code = 0, .frame_instruction = 56,
		.generator_frame = 72, .generator_state = 67, .state_suspended = -2,
		.code_first_line = 68, .code_file = 112, .code_name = 128, .code_bytecode = 200,
		.code_locals = 72, .code_lines = 136,
		.header_bytes = 16, .string_ascii = 24, .string_wide = 40, .type_keys = 864,
		.string_kind_shift = 2,
	},
	{
		.minor = 13, .is_free_threaded = true, .published = &published_3_13,
		.thread_next = 8, .thread_interpreter = 16, .thread_serial = 224,
		.thread_pthread = 152, .thread_frame = 72,
		.frame_previous = 8, .frame_owner = 70, .frame_slots = 72, .frame_object_frame = 40,
		.frame_top = 64, .frame_code = 0, .frame_instruction = 56,
		.generator_frame = 88, .generator_state = 83, .state_suspended = -2,
		.code_first_line = 84, .code_file = 128, .code_name = 144, .code_bytecode = 216,
		.code_locals = 88, .code_lines = 152,
		.header_bytes = 32, .string_ascii = 24, .string_wide = 40, .type_keys = 864,
		.string_kind_shift = 2,
	},
	{
		.minor = 14, .published = &published_3_14,
		.thread_next = 8, .thread_interpreter = 16, .thread_serial = 224,
		.thread_pthread = 152, .thread_frame = 72,
		.frame_previous = 8, .frame_owner = 74, .frame_slots = 80, .frame_object_frame = 24,
		.frame_top = 64, .frame_code = 0, .frame_instruction = 56,
		.generator_frame = 72, .generator_state = 67, .state_suspended = -2,
		.code_first_line = 68, .code_file = 112, .code_name = 128, .code_bytecode = 208,
		.code_locals = 72, .code_lines = 136,
		.header_bytes = 16, .string_ascii = 24, .string_wide = 40, .type_keys = 864,
		.string_kind_shift = 2,
	},
	{
		.minor = 14, .is_free_threaded = true, .published = &published_3_14,
		.thread_next = 8, .thread_interpreter = 16, .thread_serial = 224,
		.thread_pthread = 152, .thread_frame = 72,
		.frame_previous = 8, .frame_owner = 78, .frame_slots = 80, .frame_object_frame = 40,
		.frame_top = 64, .frame_code = 0, .frame_instruction = 56, .frame_copy = 72,
		.generator_frame = 88, .generator_state = 83, .state_suspended = -2,
		.code_copies = 224, .code_first_line = 84, .code_file = 128, .code_name = 144,
		.code_bytecode = 232, .code_locals = 88, .code_lines = 152,
		.header_bytes = 32, .string_ascii = 24, .string_wide = 40, .type_keys = 864,
		.string_kind_shift = 8,
	},
	{ 0 },
};
/* clang-format on */

const struct python_layout *python_layout_find(int minor, bool is_free_threaded)
{
	for (const struct python_layout *row = python_layouts; row->minor; row++) {
		if (row->minor == minor && row->is_free_threaded == is_free_threaded)
			return row;
	}
	return NULL;
}

bool python_layout_complete(struct python_layout *layout, const uint64_t *words)
{
	const struct python_layout *index = layout->published;
	bool agrees = true;

	/* What the row has must agree; what it leaves out may move with any release. */
#define TAKE_PUBLISHED(name)                                                \
	if (index->name) {                                                  \
		layout->name = layout->name ?: (int32_t)words[index->name]; \
		agrees &= (uint64_t)layout->name == words[index->name];     \
	}
	PYTHON_LAYOUT_FIELDS(TAKE_PUBLISHED)
	return agrees;
}
