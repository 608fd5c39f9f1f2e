/* A frame as people see it: one function of a location, so that inlined calls are frames too. */
#pragma once

#include "profile/sample.h"

struct frame {
	const struct location *location;
	const struct line *line; /* One of the location's. */
};

/* `frame` is each frame of a sample in turn, the leaf first. `break` ends only its location. */
#define frame_each(frame_, sample)                                                             \
	for (size_t depth_ = 0; depth_ < (sample)->depth; depth_++)                            \
		for (struct frame(frame_) = frame_innermost((sample)->frames[depth_]);         \
		     (frame_).line < (frame_).location->lines + (frame_).location->line_count; \
		     (frame_).line++)

static inline struct frame frame_innermost(const struct location *location)
{
	return (struct frame){ location, location->lines };
}

static inline const char *frame_name(struct frame frame)
{
	return frame.line->function->name;
}

/* Equal for frames that have equal keys for sure, and much cheaper than a key. */
static inline uint64_t frame_digest(struct frame frame, bool by_line)
{
	uint64_t digest = frame.line->function->digest + frame.location->kind;

	return by_line ? hash_combine(digest, frame.line->number) : digest;
}

/*
 * What makes two frames the same function, in any process, build or profile: the name, and in a
 * language, where every file may have a `main`, the file's last component. `by_line` adds the file
 * and the line.
 */
uint64_t frame_key(struct frame frame, bool by_line);

/* The file name of the frame's binary, or its language; may be empty. The caller frees it. */
char *frame_module(struct frame frame);

/* What a picture colours by. */
enum frame_style {
	STYLE_NATIVE,
	STYLE_LANGUAGE,
	STYLE_INLINED,
	STYLE_KERNEL,
	STYLE_MARKER, /* No code: "[truncated]" and the like. */
	STYLE_COUNT,
};

enum frame_style frame_style(struct frame frame);
const char *frame_style_name(enum frame_style style);
