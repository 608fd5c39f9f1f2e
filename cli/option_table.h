/* Every option of every command. */
#pragma once

#include "cli/options.h"

struct option_row {
	const char *name;
	char letter;		/* 0 if it has none. */
	const char *value_name; /* NULL for a flag. */
	unsigned commands;	/* Bits of enum command_bit. */
	/* Stores the value, which is NULL for a flag, at `offset` in struct options. */
	bool (*store)(void *field, const char *value, struct error *err);
	size_t offset;
	const char *help;
};

/* Ends with a row that has no name. */
extern const struct option_row option_table[];
