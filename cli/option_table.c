#include "cli/option_table.h"

#include "cli/option_values.h"

#define INTO(field, kind) store_##kind, offsetof(struct options, field)

const struct option_row option_table[] = {
	{ "pid", 'p', "PID[,PID...]", FOR_LIVE, INTO(pids, pids), "the process to look at" },
	{ "name", 'n', "NAME[,NAME...]", FOR_LIVE, INTO(names, text_list),
	  "every process with this name, as 'sampler ps' shows it" },
	{ "children", 0, NULL, FOR_LIVE, INTO(children, flag), "their descendants too" },
	{ "thread", 0, "GLOB", FOR_LIVE, INTO(thread_glob, text),
	  "only threads whose names match; the others are never touched" },
	{ "duration", 'd', "TIME", FOR_RECORD, INTO(duration_ns, duration),
	  "how long: 30, 0.5, 90s, 5m, 4h (default: until stopped)" },
	{ "rate", 'F', "HZ", FOR_RECORD, INTO(rate_hz, rate),
	  "samples a second for each thread (default 99, at most 10000)" },
	{ "kernel", 0, NULL, FOR_LIVE, INTO(kernel, flag), "add kernel frames of blocked threads" },
	{ "frames", 0, "all|native", FOR_LIVE, INTO(frames, frames),
	  "show a runtime's own frames too, or no language frames" },
	{ "tasks", 0, NULL, FOR_LIVE, INTO(tasks, flag),
	  "add parked greenlets, asyncio tasks and goroutines" },

	{ "output", 'o', "FILE", FOR_RECORD | FOR_CONVERT, INTO(outputs, text_list),
	  "where to write; may be repeated; - is standard output" },
	{ "format", 'f', "FORMAT", FOR_RECORD | FOR_CONVERT, INTO(format, format),
	  "the format, where the file's suffix does not say" },
	{ "value", 0, "cpu|wall", FOR_RECORD, INTO(value, text), "what a one-value view shows" },
	{ "value", 0, "TYPE", FOR_FILES, INTO(value, text),
	  "the sample type to show: cpu, wall, or another that the profile has" },
	{ "binary", 0, "FILE", FOR_FILES, INTO(binaries, text_list),
	  "the program or library behind addresses without names; may be repeated" },

	{ "debug-dir", 0, "DIR", FOR_LIVE | FOR_FILES, INTO(debug_dirs, directories),
	  "also look for debug files here; may be repeated" },
	{ "debuginfod", 0, NULL, FOR_LIVE | FOR_FILES, INTO(debuginfod, flag),
	  "download debug files from the servers in DEBUGINFOD_URLS" },
	{ "no-lines", 0, NULL, FOR_LIVE | FOR_FILES, INTO(no_lines, flag),
	  "read symbol tables only: no files, lines or inlined frames" },

	{ "quiet", 'q', NULL, FOR_RECORD, INTO(quiet, flag), "no progress line, notes or summary" },
	{ "quiet", 'q', NULL, FOR_FILES, INTO(quiet, flag), "no notes" },
	{ "help", 'h', NULL, FOR_ALL, INTO(help, flag), "show this help" },
	{ "version", 'V', NULL, FOR_ALL, INTO(version, flag), "show the version" },
	{ 0 },
};
