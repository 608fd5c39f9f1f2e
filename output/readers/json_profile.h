/*
 * The two JSON formats. The key that tells them apart may come anywhere, so both readers listen to
 * one parse; the one that found its events then feeds the sink.
 */
#pragma once

#include "output/readers/json.h"

/* What sampler's writers add under the key "sampler". In another program's file it is empty. */
struct json_extras {
	struct profile_header header; /* With at most one type. */
	struct profile_footer footer;
	bool is_timed; /* False if the writer only laid the stacks end to end. */
};

struct json_format {
	struct json_client client;
	bool is_recognised;
	bool (*emit)(struct json_format *format, const struct json_extras *extras,
		     struct error *err);
	void (*destroy)(struct json_format *format);
};

struct json_format *speedscope_reader_create(struct reading *reading);
struct json_format *chrome_reader_create(struct reading *reading);

/* A label that holds a number or a string. Its strings are the catalog's. */
struct label json_label(struct reading *reading, const char *key, const struct json_value *value);

/* The frames that are open at a moment of a timeline. `{ 0 }` is empty. */
struct open_frames {
	const struct location **slots; /* Filled from the end, so that the leaf comes first. */
	size_t depth;
};

bool open_frames_push(struct open_frames *open, const struct location *frame, struct error *err);

static inline const struct location *const *open_frames_leaf(const struct open_frames *open)
{
	return open->slots + READ_DEPTH_MAX - open->depth;
}
