/* From the runtime's descriptor of a method to its name, in two steps. */
#pragma once

#include "unwind/runtimes/dotnet/code.h"
#include "unwind/runtimes/dotnet/metadata.h"

/* Which method some code is. It stays true when the code and its descriptor have been freed. */
struct clr_method {
	uint32_t row; /* In its module's MethodDef table; 0 for a dynamic method. */
	uint64_t module;
	struct clr_image image;
	uint64_t module_id; /* 0 if the module has no image that can be read. */

	/* A dynamic method's name, or that of a module without an id. */
	char text[CLR_TEXT_BYTES];
};

/*
 * The quick step, for any thread, while the method exists. `method` is `{ 0 }`, or holds another
 * that still exists, and then a module that they share is not read again. The module's metadata is
 * read through `images`.
 */
bool clr_method_identify(const struct clr *clr, struct memory *memory, struct memory *images,
			 uint64_t descriptor, struct clr_method *method);

/* Equal for methods that have the same name for the same reason. */
uint64_t clr_method_key(const struct clr_method *method);

/* Fills an empty buffer with the name, a NUL and the file. Fails if the module has gone since. */
bool clr_method_name(const struct clr_method *method, struct memory *memory,
		     struct buffer *texts_out);
