/* The kinds of server. Each is a file here and a row of the table in server.c. */
#pragma once

#include "output/upload/piece.h"

enum {
	COLUMN_SETS_MAX = 2
};

/* A POST, apart from where it goes and who sends it. `{ 0 }` is empty. */
struct request {
	struct buffer query; /* With its "?"; may be empty. */
	struct buffer content_type, body;
};

struct protocol {
	const char *name;
	const char *path;
	struct piece_limits limits;
	/* `sets` comes with every column in its first. Returns how many sets there are to be. */
	size_t (*choose_columns)(struct column_set sets[COLUMN_SETS_MAX]);
	void (*build_request)(const struct piece *piece, struct request *request);
};

extern const struct protocol protocol_pyroscope, protocol_parca, protocol_datadog;

/* Appends text, with "_" for each control character and each of `reserved`. */
void protocol_add_plain(struct buffer *out, const char *text, const char *reserved);

/* Appends at most 128 bytes of text, with "_" for all but letters, digits, "-" and ".". */
void protocol_add_name(struct buffer *out, const char *text);
