/* What is known of each place in Go code that a walk has met. */
#pragma once

#include "base/arena.h"
#include "base/map.h"
#include "unwind/runtimes/go/table.h"

/* The runtime's functions that a plain step cannot leave, or that a walk must notice. */
enum go_role {
	GO_PLAIN,
	GO_INJECTED, /* A signal handler made it look as if the interrupted code had called it. */
	GO_SYSTEMSTACK,
	GO_MORESTACK,
	GO_MCALL,
	GO_GOGO,
	GO_SCHEDULE,
	GO_CALL_TO_C,
	GO_CALL_FROM_C,
	GO_CROSSCALL,
	GO_SIGNAL_ENTRY,
	GO_SIGNAL_RETURN,
	GO_GOEXIT,
	GO_CLONE,
};

struct go_site {
	struct go_function function;
	uint32_t frame_bytes;
	enum go_role role;
	const char *texts;
	size_t call_count;
	struct go_call calls[]; /* The innermost first. */
};

/* A cache by address. Go never changes its code, so it is emptied only when it is full. */
struct go_sites {
	struct go_table table;
	struct map by_address;
	struct arena arena;
	size_t size_bytes;
	struct buffer texts;
};

/* NULL unless Go's table covers the address. Valid until go_sites_trim(). */
struct go_site *go_sites_get(struct go_sites *sites, uint64_t address);

void go_sites_trim(struct go_sites *sites);
void go_sites_deinit(struct go_sites *sites);

static inline const char *go_site_name(const struct go_site *site)
{
	return site->texts + site->calls[site->call_count - 1].name;
}
