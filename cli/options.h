/* The command line, parsed. One table of options serves every command and `--help`. */
#pragma once

#include "base/error.h"
#include "base/proc.h"
#include "cli/view_options.h"
#include "unwind/unwinder.h"

enum exit_status {
	EXIT_DONE = 0,
	EXIT_FAILED = 1,
	EXIT_USAGE = 2,
};

/* Bits, so that an option can name the commands that take it. */
enum command_bit {
	FOR_RECORD = 1 << 0,
	FOR_DUMP = 1 << 1,
	FOR_TOP = 1 << 2,
	FOR_PS = 1 << 3,
	FOR_REPORT = 1 << 4,
	FOR_CONVERT = 1 << 5,
	FOR_DIFF = 1 << 6,
	FOR_LIVE = FOR_RECORD | FOR_DUMP | FOR_TOP,
	FOR_FILES = FOR_REPORT | FOR_CONVERT | FOR_DIFF,
	FOR_ALL = FOR_LIVE | FOR_PS | FOR_FILES,
};

enum {
	DEFAULT_RATE_HZ = 99,
	HIGHEST_RATE_HZ = 10000,
};

typedef VEC(const char *) text_list;

struct upload_choices {
	text_list addresses;
	const char *auth_file, *ca_file, *undelivered;
	int64_t timeout_ns; /* 0: not given. */
};

/* The strings point into argv. */
struct options {
	text_list operands;
	char **launch; /* What follows "--" in a command that takes a target; else NULL. */
	bool help, version, quiet;

	pid_list pids;
	text_list names; /* Each may be several, with commas between. */
	bool children;
	const char *thread_glob;
	int64_t duration_ns; /* 0: no limit. */
	int rate_hz;	     /* 0: not given. */
	bool kernel, tasks;
	enum frame_choice frames;

	text_list debug_dirs;
	bool debuginfod, no_lines;

	text_list outputs;
	const char *format;
	int64_t every_ns; /* 0: not given. */
	int keep;	  /* 0: all. */
	text_list labels;
	struct upload_choices upload;
	const char *value;
	text_list binaries;

	bool json;
	struct view_options view;
};

struct command {
	const char *name;
	enum command_bit bit;
	const char *arguments; /* For the usage line. */
	const char *purpose;
	const char *examples;			   /* Whole lines, indented. */
	int (*run)(const struct options *options); /* Returns the exit status. */
};

/* `argv` starts after the command's name and ends in NULL. */
bool options_parse(const struct command *command, char **argv, struct options *options_out,
		   struct error *err);

void options_deinit(struct options *options);
