/* Finds separate debug files. One is used only if its build id or its checksum is the right one. */
#pragma once

#include "base/notes.h"
#include "unwind/symbols/elf_file.h"

/* Where debug data comes from. All of it outlives the symbolizers that use it. */
struct debug_search {
	const char *const *directories; /* On the host; searched first. */
	size_t directory_count;
	bool no_lines;		       /* Symbol tables only. */
	struct debuginfod *debuginfod; /* NULL unless the user asked for downloads. */
	struct notes *notes;	       /* May be NULL. */
};

/* One module's search. */
struct debug_query {
	const struct debug_search *search;
	int root_fd;	  /* The target's root, or -1. */
	const char *path; /* The module's, in that root. */
	bool downloading; /* Set if a file was not there in time, but may yet arrive. */
};

/* The debug file of a stripped module; preferably one with DWARF, else one with symbols. */
bool debug_search_separate(struct debug_query *query, struct elf_file *module,
			   struct elf_file *debug_out);

/* The file that `debug` names in .gnu_debugaltlink, to which dwz moved common entries. */
bool debug_search_shared(struct debug_query *query, struct elf_file *debug,
			 struct elf_file *shared_out);
