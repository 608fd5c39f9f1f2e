/* A Java method's names and lines. */
#pragma once

#include "unwind/runtimes/hotspot/code.h"

struct method {
	const char *name; /* "pkg.Class.method" */
	const char *file; /* "pkg/Class.java", or empty. */
	uint64_t bytecodes;
	uint32_t bytecode_size;
	const uint8_t *lines; /* As the JVM compresses them. */
	uint32_t lines_size;
	int32_t start_line;

	/*
	 * A class that is loaded in place of another may have every pointer in common with it, so
	 * to check a method is to read it all again. This is where that is.
	 */
	const struct prefetch_range *footprint;
	uint32_t footprint_count;
	uint64_t digest;
	int64_t checked_ns, wanted_ns, replaced_ns;
};

/* The method at `address`, as it was at some time after `since_ns`. NULL if there is none. */
const struct method *method_find(struct code *code, uint64_t address, int64_t since_ns);

/* Asks code->prefetch for what method_find() will read, if a method is known at `address`. */
void method_want(struct code *code, uint64_t address);

/* 0 if it is unknown. */
int32_t method_line(const struct tables *tables, const struct method *method, uint32_t index);

/* Appends, as UTF-8, the symbol in this slot of a constant pool. */
void pool_add_symbol(struct reader *reader, uint64_t pool, uint32_t slot, struct buffer *text);

/* Turns a class's internal name into the one that is shown, which is the same in every run. */
void class_name_tidy(struct buffer *name);
