/* Each command is defined in the file of its name. */
#pragma once

#include "cli/options.h"

extern const struct command command_record;
extern const struct command command_dump;
extern const struct command command_top;
extern const struct command command_ps;
extern const struct command command_convert;
extern const struct command command_report;
extern const struct command command_diff;
