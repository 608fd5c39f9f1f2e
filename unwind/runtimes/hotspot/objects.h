/* Reads a thread's name from the Java heap. Objects move, so no address of one is kept. */
#pragma once

#include "base/buffer.h"
#include "unwind/runtimes/hotspot/tables.h"

/* `{ 0 }` is not loaded. */
struct objects {
	bool is_loaded;
	bool is_compressed;
	bool is_healed_late; /* With ZGC, a reference to a moved object stays until it is used. */
	bool is_coloured;    /* With its generational kind, the low bits are not the address's. */
	const struct arch *arch;
	uint64_t base;
	unsigned shift;
	uint32_t array_length, array_data;
	uint32_t thread_name, thread_native, string_value;
	uint32_t string_coder; /* 0 where every string is in UTF-16. */
};

/* It fails until the JVM has loaded its first classes. */
bool objects_load(struct objects *objects, const struct tables *tables, const struct arch *arch,
		  struct live_memory *live);

/* The reference to a JavaThread's name, as it is stored; 0 if it has none. */
uint64_t objects_thread_name(const struct objects *objects, struct reader *reader, uint64_t thread);

/* Appends a string as UTF-8, up to a limit. */
void objects_add_string(const struct objects *objects, struct reader *reader, uint64_t reference,
			struct buffer *text);
