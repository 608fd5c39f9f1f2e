/* Makes untrusted names safe to store and to show, and writes quantities for people. */
#pragma once

#include "base/buffer.h"

/*
 * Decodes the character at `text`, which has `size` bytes left (at least 1), and returns its
 * length. An invalid byte is U+FFFD with length 1.
 */
size_t utf8_decode(const char *text, size_t size, uint32_t *code_out);

/* Appends a character; U+FFFD for a surrogate or one out of range. */
void utf8_encode(struct buffer *out, uint32_t code);

bool utf8_is_valid(const char *text, size_t size);

/* Appends valid UTF-8: each invalid byte and each NUL becomes U+FFFD. */
void text_add_repaired(struct buffer *out, const char *text, size_t size);

/* Appends text for a terminal: controls and direction overrides become \xNN or \uNNNN. */
void text_add_printable(struct buffer *out, const char *text);

/* Appends printable text, quoted if a shell would not take it as one word. */
void text_add_shell_word(struct buffer *out, const char *text);

/* Appends a quoted JSON string that is also safe inside an HTML script element. */
void text_add_json(struct buffer *out, const char *text);

bool text_starts_with(const char *text, const char *prefix);
bool text_ends_with(const char *text, const char *suffix);

/* `patterns` are for fnmatch(3), and end in NULL. There are none if it is NULL itself. */
bool text_matches_any(const char *text, const char *const *patterns);

/* For use within one expression: printf("%s", text_duration(ns).text). */
struct short_text {
	char text[32];
};

struct short_text text_duration(int64_t ns); /* "31 us", "2.5 s", "4 h 05 min" */
struct short_text text_size(uint64_t bytes); /* "912 B", "1.4 MB" */
struct short_text text_count(int64_t count); /* "12,345" */
