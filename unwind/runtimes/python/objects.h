/* Reads Python objects. A failed read gives 0 and sets `failed`, so that one check serves many. */
#pragma once

#include "unwind/runtimes/python/binary.h"

struct reader {
	const struct python_binary *binary;
	const struct python_layout *layout;
	struct memory *memory;
	bool failed;
};

static inline struct reader reader_of(const struct python_binary *binary, struct memory *memory)
{
	return (struct reader){ binary, &binary->layout, memory, false };
}

bool read_bytes(struct reader *reader, uint64_t address, void *bytes_out, size_t size);
uint64_t read_word(struct reader *reader, uint64_t address);
int32_t read_int(struct reader *reader, uint64_t address);
int8_t read_byte(struct reader *reader, uint64_t address);

/* These two take values from a copy of a structure. */
uint64_t word_at(const void *bytes, size_t offset);
int32_t int_at(const void *bytes, size_t offset);

/* The word at an offset from the end of the object's header. */
uint64_t object_field(struct reader *reader, uint64_t object, int64_t offset);

/* 0 for the null object, or one that cannot be read; neither counts as a failure. */
uint64_t object_type(struct reader *reader, uint64_t object);

/* Appends the type's name, without its module. */
void type_add_name(struct reader *reader, uint64_t type, struct buffer *out);

/* Appends the text as UTF-8. A very long one is cut. */
bool string_add(struct reader *reader, uint64_t string, struct buffer *out);

struct dict_entry {
	uint64_t hash; /* 0 where the keys are all strings. */
	uint64_t key, value;
};

typedef VEC(struct dict_entry) entry_list;

/* Replaces `entries` with those that have a value. */
void dict_read(struct reader *reader, uint64_t dict, entry_list *entries);

/* These give 0 if there is no such thing. */
uint64_t dict_get(struct reader *reader, uint64_t dict, const char *key);
uint64_t module_get(struct reader *reader, uint64_t module, const char *name);

/* Where the value of an instance's own attribute is kept. */
uint64_t object_attribute_slot(struct reader *reader, uint64_t object, const char *name);

/* Finds an imported module, and looks again only once more have been imported. */
struct import {
	uint64_t modules, module_count; /* sys.modules when it was last searched. */
	uint64_t module;
};

uint64_t import_find(struct import *import, struct reader *reader, uint64_t interpreter,
		     const char *name);
