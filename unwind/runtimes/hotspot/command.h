/* What a JVM runs, and its version. */
#pragma once

#include "unwind/runtimes/hotspot/tables.h"
#include "unwind/runtimes/survey.h"

/* Such as "8u472" or "21.0.10"; empty if unknown. */
void command_read_version(struct reader *reader, char *version_out, size_t size);

/*
 * Adds the main class or the jar. `command` has that and the arguments, joined by spaces; `words`
 * is the command line, with a NUL after each word and after the last.
 */
void command_add_names(const char *command, const char *words, size_t size, struct survey *survey);
