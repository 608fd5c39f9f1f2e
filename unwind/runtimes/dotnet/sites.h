/* The name and the rule for each pc that a walk comes to. The walker's thread only. */
#pragma once

#include "base/map.h"
#include "unwind/runtimes/dotnet/collectible.h"
#include "unwind/runtimes/runtime.h"

struct clr_site {
	const char *name, *file; /* Valid until clr_sites_trim(). */
	uint64_t start;
	bool is_handler;
	struct clr_rule rule;
};

/* Nothing in these caches goes out of date. They are emptied when they are full. */
struct clr_sites {
	struct clr clr;
	struct clr_collectible collectible;
	struct map by_pc; /* Only for code that is never freed. */
	struct map names; /* By clr_method_key(). */
	struct arena arena;

	/* A new pc takes a hundred small reads, most of them in a few pages of an assembly. */
	struct prefetch images; /* Only of assemblies that are never unloaded. */
	struct clr_code_cache code;
	struct clr_method last; /* The one last identified in such code. */
};

void clr_sites_init(struct clr_sites *sites, struct clr clr, struct live_memory *live);
void clr_sites_deinit(struct clr_sites *sites);

/* While no site is in use. */
void clr_sites_trim(struct clr_sites *sites);

/* What was at the position's pc when the snapshot was taken. Only a method has a site. */
enum clr_code_kind clr_sites_find(struct clr_sites *sites, const struct runtime_walk *walk,
				  const struct position *position, struct clr_site *site_out);
