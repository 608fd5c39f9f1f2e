/* Streams JSON through yajl, and tells each of several clients of the places that it asked for. */
#pragma once

#include "output/readers/reading.h"

enum json_kind {
	JSON_OBJECT = 1 << 0,
	JSON_ARRAY = 1 << 1,
	JSON_STRING = 1 << 2,
	JSON_NUMBER = 1 << 3,
	JSON_BOOLEAN = 1 << 4,
	JSON_LENIENT = 1 << 5, /* In a rule: another kind is skipped, and is no error. */
};

/* A client numbers its own places from JSON_FIRST_PLACE. */
enum {
	JSON_NOWHERE,
	JSON_DOCUMENT, /* What holds the outermost value. */
	JSON_FIRST_PLACE,
};

#define JSON_ANY_KEY "*"

/* A value of one of these kinds, in `parent` under `key`, is at `place`. A null counts as absent.
 */
struct json_rule {
	int parent;
	const char *key; /* NULL in an array or the document. */
	unsigned kinds;
	int place;
};

struct json_value {
	enum json_kind kind;
	const char *key;
	const char *text; /* Valid UTF-8 in a string; also that of a number. Valid for the call. */
	long double number;
};

struct json_client {
	const struct json_rule *rules; /* Ends with a rule whose place is JSON_NOWHERE. */
	/* Called for a plain value, and at the start of an object or an array. */
	bool (*enter)(struct json_client *client, int place, const struct json_value *value,
		      struct error *err);
	/* Called at the end of an object or an array. May be NULL. */
	bool (*leave)(struct json_client *client, int place, struct error *err);
};

enum {
	JSON_CLIENTS_MAX = 3
};

/* Reads the whole input. An error says the line and the offset. */
bool json_read(struct reading *reading, struct json_client *const *clients, size_t count,
	       struct error *err);
