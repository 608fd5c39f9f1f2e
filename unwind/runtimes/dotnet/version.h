/* Which CoreCLR a file is, and the offsets that differ between its versions. */
#pragma once

#include "unwind/module.h"

struct clr_version {
	unsigned major, minor, patch;
};

/* In bytes, on x86-64. Those that all versions share are constants where they are used. */
struct clr_offsets {
	unsigned major;
	uint16_t module_name, module_assembly, module_precompiled; /* In a Module. */
	uint16_t image_layout;					   /* In a PEImage. */
	uint16_t entry_buckets;					   /* In a ReadyToRunInfo. */
	uint16_t dynamic_name;					   /* In a DynamicMethodDesc. */
};

bool clr_version_read(const struct module *module, struct clr_version *version_out);

/* NULL if sampler does not know the version. */
const struct clr_offsets *clr_offsets_for(struct clr_version version);
