/* Cuts a profile into gzipped pprof files that a server will take. */
#pragma once

#include "base/buffer.h"
#include "base/channel.h"
#include "profile/tally.h"

/* Which columns of a profile a server gets together, and under which names. */
struct column_set {
	size_t count;
	size_t columns[VALUES_MAX];
	struct value_type types[VALUES_MAX];
	struct value_type period_type;
};

struct piece_limits {
	size_t bytes; /* Before compression. One sample can take a piece past it. */
	size_t samples;
	size_t depth; /* A deeper stack keeps its leaf end, under FRAME_TRUNCATED. */
};

/* KEY=VALUE texts that describe a whole profile. */
typedef VEC(char *) tag_list;

#define TAG_SERVICE "service_name"
#define TAG_HOST "host"
#define TAG_COMMENT_PREFIX "label: " /* A piece's comments keep its tags. */

/* The value of the tag whose key is the first `key_length` bytes of `key`; or NULL. */
const char *tags_find(const tag_list *tags, const char *key, size_t key_length);

/* Does nothing if the key is there already. */
void tags_offer(tag_list *tags, const char *tag);
void tags_deinit(tag_list *tags);

struct piece {
	struct parcel parcel;
	struct buffer pprof;
	int64_t start_unix_ns, duration_ns;
	char *first_type; /* Its first column's name. */
	tag_list tags;
};

/* Appends the pieces. Samples with nothing in these columns are left out, so there may be none. */
void pieces_cut(const struct tally *tally, const struct column_set *columns,
		const struct piece_limits *limits, const tag_list *tags,
		struct parcel_list *pieces);

void piece_destroy(struct piece *piece);
