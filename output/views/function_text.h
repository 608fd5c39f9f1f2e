/* A function table as text that is safe for a terminal. */
#pragma once

#include "base/buffer.h"
#include "output/views/function_table.h"

struct table_layout {
	size_t type;
	const char *unit;
	int64_t whole;	     /* What is 100%. */
	size_t columns;	     /* The longest line; SIZE_MAX for no limit. */
	const char *heading; /* Of the names. */
};

/* Appends a heading and the table's first `count` rows. */
void function_text_add(struct buffer *out, const struct function_table *table, size_t count,
		       const struct table_layout *layout);

/* Appends a line that says how many rows were left out. */
void function_text_add_more(struct buffer *out, size_t count);

/* How wide to make the column of names, so that the places after them line up. */
size_t function_text_name_width(size_t so_far, const struct function_row *row);

/* Ends a line: the row's name and, if they fit in `room` cells, padding and where it is. */
void function_text_add_name(struct buffer *out, const struct function_row *row, bool by_line,
			    size_t name_width, size_t room);
