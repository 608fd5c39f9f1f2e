/* What the readers share: the input, the sink, the limits, and the handling of a cut file. */
#pragma once

#include "base/notes.h"
#include "output/readers/source.h"
#include "profile/amount.h"
#include "profile/sink.h"

enum {
	READ_DEPTH_MAX = 65536,
	READ_NAME_MAX_BYTES = 1 << 20,
	READ_ITEM_MAX_BYTES = 16 << 20, /* A line, a protobuf field or a JSON value. */
	READ_TABLES_MAX_BYTES = 1 << 30,
};

#define READ_CUT_TOO_EARLY "it is cut short before its first sample"
#define READ_UNKNOWN_FORMAT                                                                      \
	"it is not a profile in a known format: pprof, folded stacks, speedscope, Chrome trace " \
	"or gperftools CPU"

struct reading {
	const char *name;
	struct source *source;
	struct sink *sink;
	struct notes *notes;
	struct catalog catalog;
	bool is_cut; /* The reader met the end of the input too early. */
	bool sink_failed;
	uint64_t samples;
};

/* Call this at the end of the input. It fails if the source did. */
bool reading_reach_end(struct reading *reading, struct error *err);

/* These call the sink. The last warns of a cut file, or fails if that held no sample. */
bool reading_begin(struct reading *reading, const struct profile_header *header, struct error *err);
bool reading_sample(struct reading *reading, const struct sample *sample, struct error *err);
bool reading_end(struct reading *reading, const struct profile_footer *footer, struct error *err);

void reading_warn(struct reading *reading, const char *format, ...) PRINTF_LIKE(2, 3);

/* These fail past a limit. `table_bytes` is what the reader holds besides the catalog. */
bool reading_check_depth(uint64_t depth, struct error *err);
bool reading_check_name(size_t size, struct error *err);
bool reading_check_memory(const struct reading *reading, size_t table_bytes, struct error *err);

/* The catalog's repaired copy of bytes that may hold NULs. */
const char *reading_text(struct reading *reading, const void *bytes, size_t size);

/* A location that has only an address. */
const struct location *reading_unnamed(struct reading *reading, const struct mapping *mapping,
				       uint64_t address);

/* The nearest whole number, or the limit. */
int64_t reading_round(long double value);

/* The readers. `head` is the first few kB of the input. */
bool gperftools_recognises(struct cursor head);
bool gperftools_read(struct reading *reading, struct error *err);
bool pprof_recognises(struct cursor head);
bool pprof_read(struct reading *reading, struct error *err);
bool json_recognises(struct cursor head);
bool json_profile_read(struct reading *reading, struct error *err);
bool folded_recognises(struct cursor head);
bool folded_read(struct reading *reading, struct error *err);
